"""`roost notices`: what needs the person."""

from typing import Any

import click

from .. import output, suggest
from ..declare import command, group
from ..shell import Shell

LASTING = ("session", "project", "user")


def question(notice: dict[str, Any]) -> str:
    lasting = "\nTo keep a yes to just this, type s for this session, p for this project or u for all your projects."
    return f"Approve {notice['id']}? Type y or n, then Enter.{lasting if notice['action'] else ''}"


def read_answer(typed: str) -> dict[str, Any] | None:
    """The parameters of `notices.decide` that an answer to `question` stands for."""
    meanings: dict[str, Any] = {"yes": {"approve": True}, "no": {"approve": False}}
    meanings |= {scope: {"approve": True, "scope": scope} for scope in LASTING}
    return next((meant for word, meant in meanings.items() if typed.strip().lower() in (word, word[0])), None)


def describe_notice(notice: dict[str, Any]) -> str:
    text = notice["text"] + (f"\n`roost notices approve {notice['id']}` or `refuse`." if notice["asks"] else "")
    return f"[{output.clock(notice['created_at'])}] notice {notice['id']}: {output.indented(text)}"


@group
def notices(shell: Shell) -> None:
    """Show what needs you. A notice stays until it is acknowledged or its cause is gone."""
    shell.report(shell.call("notices.list"), lambda found: "\n".join(map(describe_notice, found)) or "No notices.")


@command(notices)
@click.argument("id", required=False, shell_complete=suggest.notices)
@click.option("--all", is_flag=True, help="Every notice in this project that asks nothing.")
def ack(shell: Shell, id: str | None, all: bool) -> None:
    """Mark a notice as seen."""
    if bool(id) == all:
        raise click.UsageError("Give a notice's id, or --all.")
    seen = shell.call("notices.ack_all") if all else [shell.call("notices.ack", id=id)]
    shell.report(seen if all else seen[0], lambda _: f"Acknowledged {', '.join(n['id'] for n in seen) or 'nothing'}.")


_scope_option = click.option(
    "--for",
    "scope",
    type=click.Choice(("once", *LASTING)),
    default="once",
    help="How long an answer about a permission holds, for this very command or path.",
)


@command(notices)
@click.argument("id", shell_complete=suggest.notices)
@_scope_option
def approve(shell: Shell, id: str, scope: str) -> None:
    """Allow what a notice asks, such as a command that a model proposed."""
    decided = shell.call("notices.decide", id=id, approve=True, scope=scope)
    shell.report(decided, lambda notice: f"Approved {notice['id']}.")


@command(notices)
@click.argument("id", shell_complete=suggest.notices)
@_scope_option
def refuse(shell: Shell, id: str, scope: str) -> None:
    """Refuse what a notice asks."""
    decided = shell.call("notices.decide", id=id, approve=False, scope=scope)
    shell.report(decided, lambda notice: f"Refused {notice['id']}.")
