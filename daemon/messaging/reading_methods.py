"""Reading messages."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import messaging as stored
from ...storage.messaging import UNREAD_STATES, MessageRecord
from ..core.call import Call
from ..core.table import Params, Wait, method
from ..sessions import directory
from ..sessions.actor import Actor
from . import mailbox
from .models import IDS, Ids, Message, Reader, Receipt, Topic, receipt, view

_PAGE_CHARACTERS = 2 * 1024 * 1024
_PAST_EVERY_ID = 2**62

Limit = Annotated[int, Field(ge=1, le=1000, description="A page also ends after 2 million characters.")]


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
    tx, actor = call.tx, Actor.of(call)
    peer = actor.peer()
    if params.ack:
        mailbox.consume(tx, actor, params.ack)
        # This handler runs again when a send wakes it, and that send should not wait for the same work twice.
        tx.on_rollback(setattr, params, "ack", params.ack)
        params.ack = []
    after = IDS.read(params.after) if params.after else 0
    readers = [params.reader, *params.abandoned] if params.reader else None
    page = _first_page(mailbox.unread_for(tx, peer.id, readers, after, params.topic), params.limit)
    if not page:
        call.wait_for(mailbox.arrivals(peer.id))
    return [view(mailbox.hand_over(tx, actor, message, params.reader), peer.project) for message in page]


@method("messages.ack", "repeatable")
def acknowledge(call: Call, params: Acknowledge) -> None:
    """Mark messages as consumed. A reader does this only after it has passed their text on."""
    mailbox.consume(call.tx, Actor.of(call), params.ids)


@method("messages.status", "reads", in_client=True)
def status(call: Call, params: NameMessage) -> Receipt:
    """A message's receipt as it now stands."""
    return receipt(mailbox.find(call.tx, Actor.of(call), params.id), call.caller.project)


@method("messages.answer", "repeatable")
def answer(call: Call, params: AwaitAnswer) -> Receipt:
    """The receipt of a message that the acting peer sent, with the first reply to it if there is one."""
    tx, actor = call.tx, Actor.of(call)
    peer, sent = actor.peer(), mailbox.find(tx, actor, params.id)
    if sent.sender_id != peer.id:
        raise RoostError("NOT_OWNER", f"{params.id} was sent by {sent.sender}, and you are {peer.name}.")
    reply = tx.db.one(stored.FIRST_REPLY, id=sent.id, conversation=sent.conversation or sent.id)
    if not reply:
        call.wait_for(mailbox.answers(sent.id))
        return receipt(sent, peer.project)
    if reply.state in UNREAD_STATES and (not params.reader or mailbox.is_free_for(tx, reply, [params.reader])):
        reply = mailbox.hand_over(tx, actor, reply, params.reader)
    return receipt(sent, peer.project, view(reply, peer.project))


@method("messages.history", "repeatable", in_client=True)
def history(call: Call, params: History) -> list[Message]:
    """The latest messages of a conversation, or else of the acting peer, oldest first. It marks none."""
    tx, actor = call.tx, Actor.of(call)
    before = IDS.read(params.before) if params.before else _PAST_EVERY_ID
    window = stored.HistoryWindow(before, params.topic, params.limit)
    if params.conversation:
        member = mailbox.find(tx, actor, params.conversation)
        newest_first = stored.history_of_conversation(tx.db, member.conversation or member.id, window)
    else:
        other_id = directory.find(tx, actor.caller, params.peer).id if params.peer else None
        newest_first = stored.history_of_peer(tx.db, actor.peer().id, other_id, window)
    return [view(message, actor.project) for message in reversed(_first_page(newest_first, params.limit))]


def _first_page(messages: Iterable[MessageRecord], limit: int) -> list[MessageRecord]:
    """The first `limit` messages, or fewer if their texts fill a page before that."""
    page, characters = [], 0
    for message in messages:
        page.append(message)
        characters += len(message.text)
        if len(page) == limit or characters >= _PAGE_CHARACTERS:
            break
    return page
