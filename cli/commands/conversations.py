"""`roost conversations`: those with Roost's own agent."""

from typing import TYPE_CHECKING, Any

import click

from ...peers.protocol import RoostError
from .. import agent_options, output
from ..declare import command, group
from ..narration import describe_call
from ..shell import Shell

if TYPE_CHECKING:
    from ..session.conversation import Talk


@group
def conversations(shell: Shell) -> None:
    """List, read, resume or begin conversations with Roost's own agent."""
    _list(shell, 20)


@command(conversations, "list")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, metavar="N", help="How many, 20 by default.")
def list_(shell: Shell, limit: int) -> None:
    """List this project's, latest first."""
    _list(shell, limit)


def _list(shell: Shell, limit: int) -> None:
    def describe(found: list[dict[str, Any]]) -> str:
        if not found:
            how = "Type a request" if shell.session else "Try `roost ask What does this project do`"
            return f"There are no conversations yet. {how}."
        rows = [
            (each["id"], output.clock(each["updated_at"]), each["peer"], output.headline(each["title"] or ""))
            for each in found
        ]
        return output.table([("ID", "UPDATED", "OPEN AS", "ABOUT"), *rows])

    shell.report(shell.call("conversations.list", limit=limit), describe)


@command(conversations)
@click.argument("id", default="last")
def show(shell: Shell, id: str) -> None:
    """Print what was said in one, by default the latest."""

    def describe(messages: list[dict[str, Any]]) -> str:
        lines = []
        for message in messages:
            if message["role"] != "tool" and message["text"]:
                lines.append(f"{message['role']}: {output.indented(message['text'])}")
            lines += [f"  {describe_call(call['name'], call['arguments'])}" for call in message.get("calls", [])]
        return "\n".join(lines)

    shell.report(shell.call("conversations.messages", id=id), describe)


@command(conversations)
@agent_options.conversation
def new(shell: Shell, **terms: Any) -> None:
    """In a session: put the conversation away, and begin another. Also /new."""
    opened = _talk(shell, "roost ask PROMPT").open(**terms)
    shell.report(opened, lambda _: f"Conversation {opened['id']} begins.")


@command(conversations)
@click.argument("id", default="last")
@agent_options.conversation
def resume(shell: Shell, id: str, **terms: Any) -> None:
    """In a session: go on with a conversation or a goal's, by default the latest. Also /resume."""
    opened = _talk(shell, f"roost ask --resume {id} PROMPT").open(resume=id, **terms)
    shell.report(opened, lambda _: f"Resumed {opened['id']}: {output.headline(opened['title'] or '')}")


def _talk(shell: Shell, instead: str) -> "Talk":
    if not shell.talk:
        raise RoostError("INVALID_STATE", f"That is for the interactive session. From a shell, use `{instead}`.")
    return shell.talk
