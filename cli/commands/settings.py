"""`roost settings`: `config` for a person, who may not know a key's name."""

import click

from ...peers import rpc
from .. import output, suggest
from ..declare import command
from ..shell import Shell
from .config import change_setting, format_value

_USUAL_KEYS = (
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
        change_setting(shell, key, "" if value == "default" else value, project)
        return
    in_force = shell.call(rpc.config.list())
    if key:
        found = [setting for setting in in_force if key.lower() in setting["key"].lower()]
        if not found:  # The daemon may know a key that is not listed. If not, its error names the closest.
            found = [shell.call(rpc.config.get(key=key))]
        shell.report(found, lambda _: "\n".join(_explain(shell, each) for each in found))
        return
    found = [each for each in in_force if each["key"] in _USUAL_KEYS or each["source"] != "default"]
    rows = [(each["key"], _shown_value(each), each["source"]) for each in found]
    tip = f"`{shell.as_typed('settings WORD')}` finds more, and `{shell.as_typed('settings KEY VALUE')}` sets one."
    shell.report(found, lambda _: f"{output.table([('KEY', 'VALUE', 'FROM'), *rows])}\n{tip}")


def _shown_value(setting: rpc.Setting) -> str:
    return "unset" if setting["value"] is None else format_value(setting["value"])


def _explain(shell: Shell, setting: rpc.Setting) -> str:
    """Show a setting's value and source, and below them what the setting means."""
    meaning = shell.call(rpc.config.meaning(key=setting["key"]))
    heading = f"{setting['key']} = {output.indented(_shown_value(setting))} ({setting['source']})"
    return f"{heading}\n{output.table([('', meaning)])}"  # The table indents and wraps the text.
