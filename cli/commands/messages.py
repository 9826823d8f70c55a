"""The commands of `roost peers` that send and read messages."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from ...peers.link import new_key
from .. import output, suggest
from ..declare import Duration, command, free_text, together
from ..shell import TIMED_OUT, Shell

EVERYONE = "@all"
_WAKE = {
    "woken": "was woken",
    "busy": "is busy, and reads it at its next tool call",
    "waiting": "is waiting for its user, and reads it when it goes on",
    "unreachable": "is idle and could not be woken; it reads it at its next turn",
    "notify": "is idle and set not to be woken; it reads it at its next turn",
    "broadcast": "is idle, and a message to all wakes nobody",
    "limit": "is not woken: agents' messages have reached the limit of automatic turns",
}
_PAGE = 1000


def describe_message(message: dict[str, Any], *, with_recipient: bool = False) -> str:
    details = [
        message["id"],
        message["reply_to"] and f"reply to {message['reply_to']}",
        message["broadcast"] and "to all",
        message["topic"] and f"topic {message['topic']!r}",
        with_recipient and message["state"],
    ]
    who = f"{message['from']} -> {message['to']}" if with_recipient else message["from"]
    when = output.clock(message["sent_at"])
    return f"[{when}] {who} ({', '.join(filter(None, details))}): {output.indented(message['text'])}"


def _describe_receipt(receipt: dict[str, Any]) -> str:
    offline = receipt["state"] == "accepted" and not receipt["recipient_online"]
    waiting = f" ({receipt['to']} is offline; it waits in the mailbox)" if offline else ""
    wake = f" ({receipt['to']} {_WAKE[receipt['wake']]})" if receipt["wake"] else ""
    return f"{receipt['id']} to {receipt['to']}: {receipt['state']}{waiting or wake}"


_letter_options = together(
    click.option("--file", shell_complete=suggest.paths, metavar="F", help="Send this file's text; - is stdin."),
    click.option("--key", metavar="K", help="Sending again with this key sends nothing new."),
    click.option("--topic", metavar="T", help="A label that replies keep and `inbox` can filter by."),
    click.option("--ttl", type=Duration(), help="Let it expire if it is unread after this long."),
    click.option("--wait", type=Duration(), help="Wait this long for a reply, or exit 124."),
)


def _body(shell: Shell, text: str, file: str | None) -> str:
    if bool(text) == bool(file):
        raise click.UsageError("Give either the text or --file.")
    if not file:
        return text
    from ...peers.text_files import read_stream, read_text

    return read_stream(sys.stdin.buffer, "stdin") if file == "-" else read_text(file, shell.link.hello["path"])


def _understood(shell: Shell, letter: dict[str, Any]) -> str:
    """A slash command's options may have been meant as text, so the confirmation shows which was which."""
    if not shell.session:
        return ""
    options = "".join(f", {name} {letter[name]!r}" for name in ("topic", "key", "ttl") if letter[name])
    return f' - "{output.headline(letter["text"])}"{options}'


def _post(shell: Shell, method: str, address: dict[str, str], letter: dict[str, Any], wait: float | None) -> int:
    receipt = shell.call(method, **address, **letter)
    if wait is None or not shell.as_json:
        shell.report(receipt, lambda sent: _describe_receipt(sent) + _understood(shell, letter))
    if wait is None:
        return 0
    # A session on a terminal shows each message as it arrives, and the reply is among them.
    shown_anyway = shell.session and sys.stdin.isatty()
    receipt = shell.call("messages.answer", id=receipt["id"], reader=None if shown_anyway else new_key(), wait=wait)
    if not (answer := receipt["reply"]):
        shell.report(receipt, lambda _: "")
        output.note(f"roost: No reply within {wait:g}s. {receipt['id']} is {receipt['state']}, and one may still come.")
        return TIMED_OUT
    shell.report(receipt, lambda _: "" if shown_anyway else describe_message(answer))
    if not shown_anyway:
        shell.call("messages.ack", ids=[answer["id"]])
    return 0


class _Send(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Or `send builder run git push --all` would tell everyone.
        options = args[: args.index("--")] if "--" in args else args
        if "--all" in options:
            before = self.make_parser(ctx).parse_args(args[: args.index("--all")])[0]
            if isinstance(before.get("to"), str):
                ctx.fail("--all goes in the recipient's place. To send those words, quote the text.")
        return super().parse_args(ctx, args)


@command(None, cls=_Send)
@click.argument("to", required=False, metavar="TO", shell_complete=suggest.peers)
@free_text(required=False)
@click.option("--all", "to_all", is_flag=True, help=f"Instead of TO: every online peer in scope. Also {EVERYONE}.")
@_letter_options
def send(
    shell: Shell, to: str | None, text: str, to_all: bool, file: str | None, wait: float | None, **rest: Any
) -> int:
    """Send a message to NAME or NAME@PROJECT, online or not."""
    if to_all:
        to, text = EVERYONE, " ".join(filter(None, (to, text)))
    if to is None:
        raise click.UsageError("Name the peer to send to.")
    letter = {"text": _body(shell, text, file), **rest}
    if to != EVERYONE:
        return _post(shell, "messages.send", {"to": to}, letter, wait)
    if wait is not None:
        raise click.UsageError("--wait needs one recipient.")
    result = shell.call("messages.broadcast", **letter)
    lines = [_describe_receipt(receipt) + _understood(shell, letter) for receipt in result["receipts"]]
    lines += [f"Not sent to {refusal['to']}: {refusal['message']}" for refusal in result["refused"]]
    shell.report(result, lambda _: "\n".join(lines) or "No other peer in scope is online, so nothing was sent.")
    return 1 if result["refused"] else 0


@command(None)
@click.argument("id")
@free_text(required=False)
@_letter_options
def reply(shell: Shell, id: str, text: str, file: str | None, wait: float | None, **rest: Any) -> int:
    """Answer a message that was sent to the acting peer."""
    return _post(shell, "messages.reply", {"id": id}, {"text": _body(shell, text, file), **rest}, wait)


def _pages(shell: Shell, limit: int | None, wait: float | None, follow: bool, **asked: Any) -> Iterator[list[Any]]:
    after, left = None, limit or sys.maxsize
    while left and (page := shell.call("messages.inbox", after=after, limit=min(left, _PAGE), wait=wait, **asked)):
        yield page
        left -= len(page)
        # A consuming follower has acknowledged the page, and must still get what another reader dropped.
        after = None if follow and asked["reader"] else page[-1]["id"]
        wait = wait if follow else 0


@command(None)
@click.option("--consume", is_flag=True, help="Mark them as read once they are printed.")
@click.option("--wait", type=Duration(), help="Wait this long for one, or exit 124.")
@click.option("--follow", is_flag=True, help="Go on printing them as they arrive.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most N.")
@click.option("--topic", metavar="T", help="Only those with this topic.")
def inbox(shell: Shell, consume: bool, wait: float | None, follow: bool, limit: int | None, topic: str | None) -> int:
    """Show unread messages, oldest first."""

    def pass_on(messages: list[Any]) -> None:
        for shown in messages if follow else [messages]:
            shell.report(shown, describe_message if follow else lambda all: "\n".join(map(describe_message, all)))
        for start in range(0, len(messages) if consume else 0, _PAGE):
            shell.call("messages.ack", ids=[message["id"] for message in messages[start : start + _PAGE]])

    patience = None if follow and wait is None else wait or 0
    pages = _pages(shell, limit, patience, follow, topic=topic, reader=new_key() if consume else None)
    seen = 0
    for messages in pages if follow else [[message for page in pages for message in page]]:
        pass_on(messages)
        seen += len(messages)
    if not seen and not shell.as_json:
        output.note("No unread messages." if wait is None else f"roost: No message within {wait:g}s.")
    return TIMED_OUT if wait is not None and not seen else 0


@command(None)
@click.argument("id")
def status(shell: Shell, id: str) -> None:
    """Show a message's receipt: accepted, delivered, consumed, replied or expired."""
    shell.report(shell.call("messages.status", id=id), _describe_receipt)


@command(None)
@click.argument("subject", metavar="[ID|PEER]", required=False, shell_complete=suggest.peers)
@click.option("--with", "peer", metavar="PEER", help="For a peer whose name looks like a message id.")
@click.option("--topic", metavar="T", help="Only those with this topic.")
@click.option("--limit", type=click.IntRange(1, _PAGE), default=50, metavar="N", help="The latest N; 50 by default.")
@click.option("--before", metavar="ID", help="Only those before this message.")
def history(shell: Shell, subject: str | None, peer: str | None, **rest: Any) -> None:
    """Show a message's conversation, what was exchanged with a peer, or all the acting peer's mail."""
    is_id = subject is not None and subject.removeprefix("m").isdigit()
    found = shell.call(
        "messages.history", conversation=subject if is_id else None, peer=peer or (None if is_id else subject), **rest
    )
    lines = (describe_message(message, with_recipient=True) for message in found)
    shell.report(found, lambda _: "\n".join(lines) or "No messages.")


COMMANDS = (send, inbox, reply, status, history)
