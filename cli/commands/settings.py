"""`roost settings`: `config` for a person, who may not know a key's name."""

from typing import Any

import click

from .. import output, suggest
from ..declare import command
from ..shell import Shell
from .config import change, written

_USUAL = (
    "provider",
    "default_runner",
    "max_agents",
    "permissions.mode",
    "sessions.alert",
    "sessions.awareness",
    "sessions.communication.scope",
)


@command(None, context_settings={"ignore_unknown_options": True})
@click.argument("key", required=False, shell_complete=suggest.settings)
@click.argument("value", required=False)
@click.option("--project", is_flag=True, help="Set it in this workspace's .roost/ instead of your own file.")
def settings(shell: Shell, key: str | None, value: str | None, project: bool) -> None:
    """Show, explain or change settings.

    Alone, it shows the usual and the changed ones. With only KEY, it explains each whose key contains that.
    The VALUE `default` takes your own away.
    """
    if key and value is not None:
        change(shell, key, "" if value == "default" else value, project)
        return
    every = shell.call("config.list")
    if key:
        found = [each for each in every if key.lower() in each["key"].lower()] or [shell.call("config.get", key=key)]
        shell.report(found, lambda _: "\n".join(_explained(shell, each) for each in found))
        return
    found = [each for each in every if each["key"] in _USUAL or each["source"] != "default"]
    rows = [(each["key"], _shown(each), each["source"]) for each in found]
    tip = f"`{shell.spell('settings WORD')}` finds more, and `{shell.spell('settings KEY VALUE')}` sets one."
    shell.report(found, lambda _: f"{output.table([('KEY', 'VALUE', 'FROM'), *rows])}\n{tip}")


def _shown(setting: dict[str, Any]) -> str:
    return "unset" if setting["value"] is None else written(setting["value"])


def _explained(shell: Shell, setting: dict[str, Any]) -> str:
    meaning = shell.call("config.meaning", key=setting["key"])
    return (
        f"{setting['key']} = {output.indented(_shown(setting))} ({setting['source']})\n{output.table([('', meaning)])}"
    )
