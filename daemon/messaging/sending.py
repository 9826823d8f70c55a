"""Sending messages."""

from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import messaging as stored
from ...storage import sessions
from ...storage.database import Row
from ..core import request_keys
from ..core.call import Call
from ..core.table import Params, Result, Seconds, method
from ..sessions import scope
from ..sessions.actor import Actor
from ..sessions.models import address
from . import admission, mailbox
from .models import Receipt, Topic, receipt


class Letter(Params):
    text: Annotated[str, Field(min_length=1)]
    topic: Topic | None = None
    ttl: Annotated[Seconds | None, Field(gt=0, description="Seconds after which it expires, if unread.")] = None
    key: Annotated[
        str | None, Field(min_length=1, max_length=200, description="The sender's own. A repeat sends nothing.")
    ] = None


class Send(Letter):
    to: Annotated[str, Field(description="`NAME`, or `NAME@PROJECT` with the project's name or path.")]


class Reply(Letter):
    id: str


class Refusal(Result):
    to: str
    code: str
    message: str


class Broadcast(Result):
    receipts: list[Receipt]
    refused: list[Refusal]


@method("messages.send", "changes")
def send(call: Call, params: Send) -> Receipt:
    """Store a message in a peer's mailbox, online or not."""
    sender = Actor.of(call).peer()
    if params.key and (earlier := _sent_before(call, sender, params)):
        return earlier[0]
    return _receipt(call, _post(call, sender, admission.choose_recipient(call, params.to), params))


@method("messages.reply", "changes")
def reply(call: Call, params: Reply) -> Receipt:
    """Answer a message that was sent to the acting peer. The answer keeps its topic."""
    sender = Actor.of(call).peer()
    if params.key and (earlier := _sent_before(call, sender, params)):
        return earlier[0]
    original = mailbox.find(call, params.id)
    if original.recipient_id != sender.id:
        to = address(original.recipient, original.recipient_project, call.caller.project)
        raise RoostError("NOT_OWNER", f"{params.id} was sent to {to}, and you are {sender.name}. Only {to} can reply.")
    answer = _post(call, sender, call.db.one(sessions.BY_ID, id=original.sender_id), params, original)
    mailbox.advance(call.tx, original, "reply")
    call.tx.wake(mailbox.answers(original.id))
    return _receipt(call, answer)


@method("messages.broadcast", "changes", in_client=True)
def broadcast(call: Call, params: Letter) -> Broadcast:
    """Send to every other online peer in scope. One that cannot take it does not stop the rest."""
    sender = Actor.of(call).peer()
    if params.key and (earlier := _sent_before(call, sender, params)):
        return Broadcast(receipts=earlier, refused=[])
    admission.check_size(params.text, Actor.of(call).bound_settings().sessions.communication)
    if refusal := admission.out_of_scope(call, sender._replace(workspace=call.caller.workspace)):
        raise refusal
    own_scope = Actor.of(call).bound_settings().sessions.communication.scope
    sent, refused = [], []
    for peer in call.db.all(sessions.ONLINE):
        if peer.id == sender.id or not scope.reaches(own_scope, scope.needed(call.caller, peer)):
            continue
        try:
            sent.append(_post(call, sender, peer, params))
        except RoostError as error:
            if error.code != "SCOPE_DENIED":
                to = address(peer.name, peer.project, call.caller.project)
                refused.append(Refusal(to=to, code=error.code, message=error.message))
    return Broadcast(receipts=[_receipt(call, message) for message in sent], refused=refused)


def _sent_before(call: Call, sender: Row, letter: Letter) -> list[Receipt]:
    earlier = call.db.all(stored.BY_KEY, peer_id=sender.id, key=letter.key)
    if earlier and earlier[0].key_digest != request_keys.digest(letter):
        raise request_keys.conflict(earlier[0].key)
    return [receipt(message, call.caller.project) for message in earlier]


def _post(call: Call, sender: Row, recipient: Row, letter: Letter, original: Row = None) -> Row:
    admission.admit(call, recipient, letter.text)
    columns: dict[str, Any] = {"text": letter.text, "broadcast": int(type(letter) is Letter)}
    if not columns["broadcast"]:
        columns["depth"] = (sender.depth or 0) + 1
    if original:
        columns.update(topic=original.topic, reply_to=original.id, conversation=original.conversation or original.id)
    if letter.topic:
        columns["topic"] = letter.topic
    if letter.ttl:
        columns["expires_at"] = call.tx.now + letter.ttl
    if letter.key:
        columns.update(key=letter.key, key_digest=request_keys.digest(letter))
    return mailbox.store(call.tx, sender, recipient, columns)


def _receipt(call: Call, message: Row) -> Receipt:
    # Waiting readers take their mail first, so that the receipt and the delivery share a commit.
    call.tx.settle()
    return receipt(mailbox.as_it_stands(call.tx, message), call.caller.project)
