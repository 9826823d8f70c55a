"""Sending messages."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import messaging as stored
from ...storage import sessions
from ...storage.database import Row
from .. import request_keys
from ..call import Call
from ..sessions import directory, scope
from ..sessions.models import address
from ..sessions.rights import bound_settings
from ..table import Params, Result, Seconds, method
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
    sender = directory.acting_peer(call)
    if earlier := _sent_before(call, sender, params):
        return earlier[0]
    recipient = admission.choose_recipient(call, params.to)
    return _receipts(call, [_post(call, sender, recipient, params)])[0]


@method("messages.reply", "changes")
def reply(call: Call, params: Reply) -> Receipt:
    """Answer a message that was sent to the acting peer. The answer keeps its topic."""
    sender = directory.acting_peer(call)
    if earlier := _sent_before(call, sender, params):
        return earlier[0]
    original = mailbox.find(call, params.id)
    if original.recipient_id != sender.id:
        to = address(original.recipient, original.recipient_project, call.caller.project)
        raise RoostError("NOT_OWNER", f"{params.id} was sent to {to}, and you are {sender.name}. Only {to} can reply.")
    id = _post(call, sender, call.db.one(sessions.BY_ID, id=original.sender_id), params, original)
    mailbox.advance(call.tx, original, "reply")
    call.tx.wake(mailbox.answers(original.id))
    return _receipts(call, [id])[0]


@method("messages.broadcast", "changes", in_client=True)
def broadcast(call: Call, params: Letter) -> Broadcast:
    """Send to every other online peer in scope. One that cannot take it does not stop the rest."""
    sender = directory.acting_peer(call)
    if earlier := _sent_before(call, sender, params):
        return Broadcast(receipts=earlier, refused=[])
    admission.check_size(call, call.caller, params.text)
    if refusal := admission.out_of_scope(call, sender._replace(workspace=call.caller.workspace)):
        raise refusal
    own_scope = bound_settings(call).sessions.communication.scope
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
    return Broadcast(receipts=_receipts(call, sent), refused=refused)


def _sent_before(call: Call, sender: Row, letter: Letter) -> list[Receipt]:
    earlier = call.db.all(stored.BY_KEY, peer_id=sender.id, key=letter.key) if letter.key else []
    if earlier and earlier[0].key_digest != request_keys.digest(letter):
        raise request_keys.conflict(earlier[0].key)
    return [receipt(message, call.caller.project) for message in earlier]


def _post(call: Call, sender: Row, recipient: Row, letter: Letter, original: Row = None) -> int:
    admission.admit(call, recipient, letter.text)
    is_broadcast = type(letter) is Letter
    return mailbox.store(
        call.tx,
        sender,
        recipient,
        text=letter.text,
        topic=letter.topic or (original and original.topic),
        reply_to=original and original.id,
        conversation=original and (original.conversation or original.id),
        broadcast=int(is_broadcast),
        depth=None if is_broadcast else (sender.depth or 0) + 1,
        expires_at=letter.ttl and call.tx.now + letter.ttl,
        key=letter.key,
        key_digest=letter.key and request_keys.digest(letter),
    )


def _receipts(call: Call, ids: list[int]) -> list[Receipt]:
    # Waiting readers take their mail first, so that the receipt and the delivery share a commit.
    call.tx.settle()
    sent = [call.tx.written.get((stored.messages, id)) or call.db.one(stored.BY_ID, id=id) for id in ids]
    return [receipt(message, call.caller.project) for message in sent]
