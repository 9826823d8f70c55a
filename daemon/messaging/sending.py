"""Sending, answering and broadcasting messages."""

from ...peers.protocol import RoostError
from ...storage import messaging as stored
from ...storage import sessions
from ...storage.messaging import MessageRecord, messages
from ...storage.sessions import PeerRecord
from ..core import request_keys
from ..core.transaction import Transaction
from ..sessions import scope
from ..sessions.actor import Actor
from ..sessions.models import address
from . import admission, mailbox
from .models import Letter, Refusal, Reply, Send


def send(tx: Transaction, actor: Actor, letter: Send) -> MessageRecord:
    """Store a message from the acting peer in the mailbox of `letter.to`."""
    sender = actor.peer()
    if earlier := _sent_with_same_key(tx, sender, letter):
        return earlier[0]
    return _post(tx, actor, sender, admission.choose_recipient(tx, actor, letter.to), letter)


def reply(tx: Transaction, actor: Actor, letter: Reply) -> MessageRecord:
    """Answer the message `letter.id`, which must have been sent to the acting peer, and return the answer."""
    sender = actor.peer()
    if earlier := _sent_with_same_key(tx, sender, letter):
        return earlier[0]
    original = mailbox.find(tx, actor, letter.id)
    if original.recipient_id != sender.id:
        to = address(original.recipient, original.recipient_project, actor.project)
        raise RoostError("NOT_OWNER", f"{letter.id} was sent to {to}, and you are {sender.name}. Only {to} can reply.")
    answer = _post(tx, actor, sender, tx.db.require(sessions.peers, original.sender_id), letter, original=original)
    mailbox.advance(tx, original, "reply")
    tx.wake(mailbox.answers(original.id))
    return answer


def broadcast(tx: Transaction, actor: Actor, letter: Letter) -> tuple[list[MessageRecord], list[Refusal]]:
    """Send to every other online peer in scope. Returns the messages, and the refusals for any cause but scope."""
    sender = actor.peer()
    if earlier := _sent_with_same_key(tx, sender, letter):
        return earlier, []
    admission.admit_broadcast(tx, actor, sender, letter.text)
    own_scope = actor.bound_settings().sessions.communication.scope
    sent, refused = [], []
    for peer in tx.db.all(sessions.ONLINE):
        if peer.id == sender.id or not scope.reaches(own_scope, scope.needed(actor.caller, peer)):
            continue
        try:
            sent.append(_post(tx, actor, sender, peer, letter, is_broadcast=True))
        except RoostError as error:
            if error.code != "SCOPE_DENIED":
                to = address(peer.name, peer.project, actor.project)
                refused.append(Refusal(to=to, code=error.code, message=error.message))
    return sent, refused


def _sent_with_same_key(tx: Transaction, sender: PeerRecord, letter: Letter) -> list[MessageRecord]:
    """The messages that the sender has already sent with this letter's key. Raises if they were for another letter."""
    if not letter.key:
        return []
    earlier = tx.db.all(stored.BY_KEY, peer_id=sender.id, key=letter.key)
    if earlier and earlier[0].key_digest != request_keys.digest(letter):
        raise request_keys.conflict(letter.key)
    return earlier


def _post(
    tx: Transaction,
    actor: Actor,
    sender: PeerRecord,
    recipient: PeerRecord,
    letter: Letter,
    *,
    original: MessageRecord | None = None,
    is_broadcast: bool = False,
) -> MessageRecord:
    """Store a letter for one recipient, if it is allowed. `original` is the message that it answers."""
    admission.admit(tx, actor, recipient, letter.text)
    if is_broadcast:
        values = messages.values(text=letter.text, broadcast=True)
    else:
        values = messages.values(text=letter.text, broadcast=False, depth=(sender.depth or 0) + 1)
    if original:
        conversation = original.conversation or original.id
        values |= messages.values(topic=original.topic, reply_to=original.id, conversation=conversation)
    if letter.topic:
        values |= messages.values(topic=letter.topic)
    if letter.ttl:
        values |= messages.values(expires_at=tx.now + letter.ttl)
    if letter.key:
        values |= messages.values(key=letter.key, key_digest=request_keys.digest(letter))
    return mailbox.store(tx, sender, recipient, values)
