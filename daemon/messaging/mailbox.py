"""What happens to a message once it is allowed: it is stored, handed over, read, answered or expired.

A reader that will acknowledge takes a lease on what it is handed. Other such readers pass over a leased
message until the lease's process dies or its session ends, so it is shown once and is never lost.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from ...peers.protocol import RoostError
from ...storage import messaging as stored
from ...storage.messaging import UNREAD_STATES, MessageRecord, messages
from ...storage.records import Values
from ...storage.sessions import PeerRecord
from ..core import processes
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..sessions.actor import Actor
from ..sessions.models import address
from . import waking
from .models import IDS, LIFECYCLE

_EXPIRED_PER_BATCH = 500

WHEN_MAIL_ARRIVES = Slot[list[Callable[[Transaction, PeerRecord, PeerRecord], None]]]()
"""Functions that get the sender and the recipient of each new message. Every send runs them, so they must be quick."""


def arrivals(peer_id: int) -> tuple[str, int]:
    """The key that is woken when there may be more mail for a peer's readers."""
    return ("mail", peer_id)


def answers(message_id: int) -> tuple[str, int]:
    """The key that is woken when a message gets a reply."""
    return ("answer", message_id)


def find(tx: Transaction, actor: Actor, id: str) -> MessageRecord:
    """The message with this id, which must have been sent from or to the actor's project."""
    number = IDS.read(id)
    message = tx.db.get(messages, number)
    if not message and 0 < number < tx.db.value(stored.LAST_ID):
        raise RoostError("NOT_FOUND", f"{id} was pruned as old mail (history.keep_days), or lost in a repair.")
    if not message or actor.project not in (message.sender_project, message.recipient_project):
        raise IDS.unknown(id)
    return message


def store(tx: Transaction, sender: PeerRecord, recipient: PeerRecord, values: Values[MessageRecord]) -> MessageRecord:
    """Put a message in the recipient's mailbox, and wake whoever waits for mail there."""
    if recipient.model:
        values |= messages.values(wake=waking.expected_outcome(tx, sender, recipient, values.get("depth")))
    message = stored.add(tx.db, sender, recipient, tx.now, values)
    origin = address(sender.name, sender.project, recipient.project)
    tx.emit("message_sent", recipient.project, id=IDS.show(message.id), to=recipient.name, **{"from": origin})
    tx.wake(arrivals(recipient.id))
    for react in WHEN_MAIL_ARRIVES.of(tx.engine):
        react(tx, sender, recipient)
    if message.expires_at:
        tx.after_commit(tx.engine.schedule, expire, message.expires_at)
    return message


def advance(
    tx: Transaction,
    message: MessageRecord,
    action: Literal["deliver", "consume", "reply", "expire"],
    lease: Values[MessageRecord] | None = None,
) -> MessageRecord:
    """Take a step of a message's lifecycle, unless it is already past that step. `lease` is written either way."""
    if not LIFECYCLE.allows(message.state, action):
        return stored.update(tx.db, message, lease) if lease else message
    state = LIFECYCLE.after(message.state, action, IDS.show(message.id))
    if state == "delivered":
        values = messages.values(state=state, delivered_at=tx.now)
    elif state == "consumed":
        values = messages.values(state=state, consumed_at=tx.now)
    elif state == "replied":
        values = messages.values(state=state, replied_at=tx.now)
    else:
        values = messages.values(state=state)
    if lease:
        values |= lease
    if message.reader and state not in UNREAD_STATES:
        values |= messages.values(reader=None, reader_process=None)
    tx.emit(f"message_{state}", message.recipient_project, id=IDS.show(message.id), to=message.recipient)
    return stored.update(tx.db, message, values)


def hand_over(tx: Transaction, actor: Actor, message: MessageRecord, reader: str | None) -> MessageRecord:
    """Mark a message as delivered. With a reader's token, lease it to that reader while the actor's process lives."""
    if reader is None or reader == message.reader:
        return advance(tx, message, "deliver")
    return advance(tx, message, "deliver", messages.values(reader=reader, reader_process=actor.process))


def consume(tx: Transaction, actor: Actor, ids: list[str]) -> None:
    """Mark messages to the acting peer as read."""
    peer = actor.peer()
    for id in ids:
        message = find(tx, actor, id)
        if message.recipient_id != peer.id:
            raise RoostError("NOT_OWNER", f"{id} was sent to {message.recipient}, and you are {peer.name}.")
        advance(tx, message, "consume")


def unread_for(
    tx: Transaction, peer_id: int, readers: list[str] | None, after: int = 0, topic: str | None = None
) -> Iterable[MessageRecord]:
    """A peer's unread messages, oldest first. With `readers`, those leased to any other living reader are left out."""
    # A waiting reader mostly finds nothing, or only what has just been stored.
    known = stored.unread_if_known(tx.db, peer_id)
    is_filtered = bool(after or topic)
    if known is not None and not (known and is_filtered):
        return known
    return _search(tx, peer_id, readers, after, topic)


def _search(
    tx: Transaction, peer_id: int, readers: list[str] | None, after: int, topic: str | None
) -> Iterator[MessageRecord]:
    """Do the work of `unread_for` in the database.

    On meeting another living reader's lease, the query starts again with that reader in `held`, so that SQLite passes
    over the rest of its messages.
    """
    held = ""
    free_leases: set[tuple[str | None, str | None]] = set()
    while True:
        for message in tx.db.each(stored.UNREAD, peer_id=peer_id, after=after, topic=topic, held=held):
            after, lease = message.id, (message.reader, message.reader_process)
            if readers and lease not in free_leases and not is_free_for(tx, message, readers):
                held += f'"{message.reader}"'
                break
            free_leases.add(lease)
            yield message
        else:
            return


def is_free_for(tx: Transaction, message: MessageRecord, readers: list[str]) -> bool:
    """Whether no living reader but these has a lease on the message. Another's lease is ended when its process dies."""
    process = message.reader_process
    if process is None or message.reader in readers or not processes.is_alive(process):
        return True
    tx.after_commit(tx.engine.when_dead, process, _release_leases, message.recipient_id, process)
    return False


def _release_leases(tx: Transaction, peer_id: int, process: str | None) -> None:
    stored.release_leases(tx.db, peer_id, process)
    tx.wake(arrivals(peer_id))


def release_leases_of_session(tx: Transaction, peer: PeerRecord) -> None:
    _release_leases(tx, peer.id, peer.process)


def expire(tx: Transaction) -> None:
    """Expire a batch of the unread messages whose time has come, and schedule this again for the next one's time."""
    for message in tx.db.all(stored.EXPIRED, now=tx.now, limit=_EXPIRED_PER_BATCH):
        advance(tx, message, "expire")
    if (next_expiry := tx.db.value(stored.NEXT_EXPIRY)) is not None:
        tx.after_commit(tx.engine.schedule, expire, next_expiry)
