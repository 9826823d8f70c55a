"""`roost permissions`: the answers that still hold, and what was decided."""

from typing import Any

import click

from .. import output
from ..declare import command, group
from ..shell import Shell


def _in_brief(action: dict[str, Any] | None) -> str:
    if not action:
        return ""
    name = "/".join(filter(None, (action["server"], action["subject"])))
    return f"{action['kind']} {', '.join(action['paths']) or name}"


def _verdict(decided: dict[str, Any]) -> str:
    return "allowed" if decided["allowed"] else "refused"


@group
def permissions(shell: Shell) -> None:
    """Show your answers to agents that still hold."""

    def describe(found: list[dict[str, Any]]) -> str:
        rows = [(each["id"], _verdict(each), each["scope"], _in_brief(each["action"])) for each in found]
        return output.table(rows) if rows else "No answer holds. `roost notices approve ID --for project` keeps one."

    shell.report(shell.call("permissions.list"), describe)


@command(permissions)
@click.argument("id")
def revoke(shell: Shell, id: str) -> None:
    """Take an answer back, so that its question is asked again."""
    shell.report(shell.call("permissions.revoke", id=id), lambda answer: f"Revoked {answer['id']}.")


@command(permissions)
@click.option("--limit", type=int, default=100, show_default=True, help="How many of the latest.")
def log(shell: Shell, limit: int) -> None:
    """Show what agents were allowed and refused in this project, and why."""

    def describe(found: list[dict[str, Any]]) -> str:
        lines = [
            f"[{output.clock(each['at'])}] {each['run']} {_verdict(each)} ({each['reason']}): "
            + _in_brief(each["action"])
            for each in found
        ]
        return "\n".join(map(output.indented, lines)) or "Nothing has been decided."

    shell.report(shell.call("permissions.log", limit=limit), describe)
