"""`roost permissions`: the answers that still hold, and what was decided."""

import click

from ...peers import rpc
from .. import output
from ..declare import command, group
from ..shell import Shell


def _describe_action(action: rpc.Action | None) -> str:
    """Name an action's kind, and then its paths or else its command, address or tool."""
    if not action:
        return ""
    subject = output.joined("/", action["server"], action["subject"])
    return f"{action['kind']} {', '.join(action['paths']) or subject}"


def _verdict(decided: rpc.KeptAnswer | rpc.Decision) -> str:
    return "allowed" if decided["allowed"] else "refused"


@group
def permissions(shell: Shell) -> None:
    """Show your answers to agents that still hold."""

    def describe(found: list[rpc.KeptAnswer]) -> str:
        rows = [(each["id"], _verdict(each), each["scope"], _describe_action(each["action"])) for each in found]
        return output.table(rows) if rows else "No answer holds. `roost notices approve ID --for project` keeps one."

    shell.report(shell.call(rpc.permissions.list()), describe)


@command(permissions)
@click.argument("id")
def revoke(shell: Shell, id: str) -> None:
    """Take an answer back, so that its question is asked again."""
    shell.report(shell.call(rpc.permissions.revoke(id=id)), lambda answer: f"Revoked {answer['id']}.")


@command(permissions)
@click.option("--limit", type=int, default=100, show_default=True, help="How many of the latest.")
def log(shell: Shell, limit: int) -> None:
    """Show what agents were allowed and refused in this project, and why."""

    def describe(found: list[rpc.Decision]) -> str:
        lines = [
            f"[{output.local_time(each['at'])}] {each['run']} {_verdict(each)} ({each['reason']}): "
            + _describe_action(each["action"])
            for each in found
        ]
        return "\n".join(map(output.indented, lines)) or "Nothing has been decided."

    shell.report(shell.call(rpc.permissions.log(limit=limit)), describe)
