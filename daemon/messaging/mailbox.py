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
    """Move a message to the state that follows `action`, and emit the event, unless it is already past that state.

    `lease` holds the columns that reserve the message for one reader. It is written even if the state stays.
    """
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
    """Mark a message as delivered.

    With a `reader` token, also reserve (lease) it for that reader, so that other readers skip it for as long as the
    actor's process lives.
    """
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
    """Return a peer's unread messages, oldest first, with ids above `after` and on `topic` if that is given.

    `readers` are the caller's own reader tokens. With them, messages reserved for another living reader are left out.
    """
    # A waiting reader mostly finds nothing, or only what has just been stored.
    known = stored.unread_if_known(tx.db, peer_id)
    is_filtered = bool(after or topic)
    if known is not None and not (known and is_filtered):
        return known
    return _search(tx, peer_id, readers, after, topic)


def _search(
    tx: Transaction, peer_id: int, readers: list[str] | None, after: int, topic: str | None
) -> Iterator[MessageRecord]:
    """Query a peer's unread messages, skipping those reserved (leased) for a living reader that is not in `readers`.

    SQLite cannot tell which readers live. So on meeting such a lease, the query starts again with that reader in
    `held`, which makes SQLite skip the rest of its messages.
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
    """Whether these readers may take a message: it is not reserved (leased) for another reader that still lives.

    If it is, this arranges for the lease to be released when that reader's process dies.
    """
    process = message.reader_process
    if process is None or message.reader in readers or not processes.is_alive(process):
        return True
    tx.after_commit(tx.engine.when_dead, process, _release_leases, message.recipient_id, process)
    return False


def _release_leases(tx: Transaction, peer_id: int, process: str | None) -> None:
    """Free the unread messages that a process had reserved, and wake the peer's other readers to take them."""
    stored.release_leases(tx.db, peer_id, process)
    tx.wake(arrivals(peer_id))


def release_leases_of_session(tx: Transaction, peer: PeerRecord) -> None:
    """When a session ends, free the messages that it had reserved but not acknowledged."""
    _release_leases(tx, peer.id, peer.process)


def expire(tx: Transaction) -> None:
    """Expire a batch of the unread messages whose time has come, and schedule this again for the next one's time."""
    for message in tx.db.all(stored.EXPIRED, now=tx.now, limit=_EXPIRED_PER_BATCH):
        advance(tx, message, "expire")
    if (next_expiry := tx.db.value(stored.NEXT_EXPIRY)) is not None:
        tx.after_commit(tx.engine.schedule, expire, next_expiry)
