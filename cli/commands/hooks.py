"""`roost hooks`: the commands that run on Roost's events."""

import json
import os
from typing import Any

import click

from ...peers.protocol.hooks import PRE_TOOL
from .. import output
from ..declare import command, group, json_object
from ..shell import Shell

_EXAMPLE = """No hook is configured. For example:
  roost config set hooks.stuck.on goal_blocked
  roost config set hooks.stuck.command 'cat >> ~/blocked.jsonl'"""


def _describe(hook: dict[str, Any]) -> str:
    return output.fields(
        hook=hook["name"],
        on=", ".join(hook["on"]),
        filter=" ".join(f"{name}={','.join(globs)}" for name, globs in hook["filter"].items()),
        command=hook["command"],
        timeout=f"{hook['timeout_seconds']:g}s",
        source=hook["command"] and hook["source"],
        missed=hook["dropped"] or None,
        problem=hook["problem"],
    )


def _show(shell: Shell) -> None:
    shell.report(shell.call("lifecycle.list"), lambda found: "\n\n".join(map(_describe, found)) or _EXAMPLE)


@group
def hooks(shell: Shell) -> None:
    """Show and try the commands that run on Roost's events. Hooks are settings, so `config set` adds one."""
    _show(shell)


@command(hooks, "list")
def list_hooks(shell: Shell) -> None:
    """Show the hooks that are configured here, and why any does not run."""
    _show(shell)


@command(hooks)
def events(shell: Shell) -> None:
    """Show the events that a hook can name."""
    shell.report(shell.call("lifecycle.events"), "\n".join)


def _run_here(shell: Shell, hook: dict[str, Any], event: dict[str, Any]) -> dict[str, Any]:
    """As a host that this command had started would."""
    import trio

    from ...peers.agent import hooks as agent_hooks
    from ...peers.agent.keys import Keys
    from ...peers.agent.tools.commands import end_tree, inherited
    from ...peers.subprocesses import Launcher

    keys, directory = Keys(shell.home.path, os.environ), shell.link.hello["path"]
    keys.protect(shell.call("agents.secret_names"))
    env = inherited(dict(os.environ), hook["env"], keys)

    async def mark(pid: int) -> str:
        return shell.call("lifecycle.began", pid=pid)

    ending, printed = trio.run(agent_hooks.run, hook, event, Launcher(directory, env, end_tree), mark, keys)
    return {"failure": ending.failure, "output": printed}


def _describe_trial(trial: dict[str, Any]) -> str:
    refuses = trial["failure"] and trial["input"]["type"] == PRE_TOOL
    return output.fields(
        input=json.dumps(trial["input"], ensure_ascii=False),
        filter=None if trial["matches"] else "would leave this event out",
        output=trial["output"],
        result=(trial["failure"] or "succeeded") + (", which refuses the tool" if refuses else ""),
    )


@command(hooks)
@click.argument("name")
@click.option("--event", metavar="TYPE", help="Which of its events.")
@click.option("--data", metavar="JSON", default="{}", help="Fields to lay over the event's data.")
def test(shell: Shell, name: str, event: str | None, data: str) -> int:
    """Run a hook once, on the latest of its events or on a made-up one. Exits 1 if it fails."""
    trial = shell.call("lifecycle.test", name=name, event=event, data=json_object(data))
    hook, env = trial.pop("to_run"), trial.pop("env")
    if hook:
        trial |= _run_here(shell, hook | {"env": env}, trial["input"])
    shell.report(trial, _describe_trial)
    return 1 if trial["failure"] else 0
