"""Reading messages."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import messaging as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Wait, method
from ..sessions import directory
from ..sessions.actor import Actor
from . import mailbox
from .models import IDS, UNREAD, Message, Receipt, Topic, receipt, view

_PAGE_CHARACTERS = 2 * 1024 * 1024
_NO_BOUND = 2**62

Limit = Annotated[int, Field(ge=1, le=1000, description="A page also ends after 2 million characters.")]
Reader = Annotated[
    str | None,
    Field(
        pattern=r"^[\w.-]{1,64}$",
        description="A token of the reader's own. Other readers then pass over what it is given.",
    ),
]
Ids = Annotated[list[str], Field(max_length=1000)]


class Inbox(Params):
    after: Annotated[str | None, Field(description="Only those after this message.")] = None
    topic: Topic | None = None
    limit: Limit = 1000
    reader: Reader = None
    abandoned: Annotated[Ids, Field(description="Tokens of waits that this reader gave up.")] = []
    ack: Annotated[Ids, Field(description="Messages to mark as consumed first.")] = []
    wait: Wait = 0


class Acknowledge(Params):
    ids: Ids


class NameMessage(Params):
    id: str


class AwaitAnswer(NameMessage):
    reader: Reader = None
    wait: Wait = 0


class History(Params):
    conversation: Annotated[str | None, Field(description="Any message of it.")] = None
    peer: Annotated[str | None, Field(description="Only what was exchanged with this peer.")] = None
    topic: Topic | None = None
    before: Annotated[str | None, Field(description="Only those before this message.")] = None
    limit: Limit = 50


@method("messages.inbox", "repeatable", in_client=True)
def inbox(call: Call, params: Inbox) -> list[Message]:
    """The acting peer's unread messages, oldest first. They become delivered, and stay unread."""
    peer = Actor.of(call).peer()
    if params.ack:
        consume(call, peer, params.ack)
        # Once is enough, and the run that a send wakes is on that message's way.
        call.tx.on_rollback(setattr, params, "ack", params.ack)
        params.ack = []
    after = IDS.read(params.after) if params.after else 0
    readers = [params.reader, *params.abandoned] if params.reader else None
    page = _page(mailbox.unread_for(call, peer.id, readers, after, params.topic), params.limit)
    if not page:
        call.wait_for(mailbox.arrivals(peer.id))
    return [view(mailbox.hand_over(call, message, params.reader), peer.project) for message in page]


@method("messages.ack", "repeatable")
def acknowledge(call: Call, params: Acknowledge) -> None:
    """Mark messages as consumed. A reader does this only after it has passed their text on."""
    consume(call, Actor.of(call).peer(), params.ids)


@method("messages.status", "reads", in_client=True)
def status(call: Call, params: NameMessage) -> Receipt:
    """A message's receipt as it now stands."""
    return receipt(mailbox.find(call, params.id), call.caller.project)


@method("messages.answer", "repeatable")
def answer(call: Call, params: AwaitAnswer) -> Receipt:
    """The receipt of a message that the acting peer sent, with the first reply to it if there is one."""
    peer, sent = Actor.of(call).peer(), mailbox.find(call, params.id)
    if sent.sender_id != peer.id:
        raise RoostError("NOT_OWNER", f"{params.id} was sent by {sent.sender}, and you are {peer.name}.")
    reply = call.db.one(stored.FIRST_REPLY, id=sent.id, conversation=sent.conversation or sent.id)
    if not reply:
        call.wait_for(mailbox.answers(sent.id))
    elif reply.state in UNREAD and (not params.reader or mailbox.is_free_for(call, reply, [params.reader])):
        reply = mailbox.hand_over(call, reply, params.reader)
    return receipt(sent, peer.project, reply and view(reply, peer.project))


@method("messages.history", "repeatable", in_client=True)
def history(call: Call, params: History) -> list[Message]:
    """The latest messages of a conversation, or else of the acting peer, oldest first. It marks none."""
    bounds = {"before": IDS.read(params.before) if params.before else _NO_BOUND, "limit": params.limit}
    if params.conversation:
        member = mailbox.find(call, params.conversation)
        queries, whose = stored.IN_CONVERSATION, {"conversation": member.conversation or member.id}
    else:
        other_id = directory.find(call, params.peer).id if params.peer else None
        own_id, queries = Actor.of(call).peer().id, stored.OF_PEER
        whose = {"peer_id": own_id, "other_id": other_id, "mailboxes": stored.mailboxes_used(call.db, own_id)}
    ids = {id for query in queries for id in call.db.values(query, topic=params.topic, **bounds, **whose)}
    newest_first = (call.db.one(stored.BY_ID, id=id) for id in sorted(ids, reverse=True))
    return [view(message, call.caller.project) for message in reversed(_page(newest_first, params.limit))]


def _page(messages: Iterable[Row], limit: int) -> list[Row]:
    page, characters = [], 0
    for message in messages:
        page.append(message)
        characters += len(message.text)
        if len(page) == limit or characters >= _PAGE_CHARACTERS:
            break
    return page


def consume(call: Call, peer: Row, ids: list[str]) -> None:
    for id in ids:
        message = mailbox.find(call, id)
        if message.recipient_id != peer.id:
            raise RoostError("NOT_OWNER", f"{id} was sent to {message.recipient}, and you are {peer.name}.")
        mailbox.advance(call.tx, message, "consume")
