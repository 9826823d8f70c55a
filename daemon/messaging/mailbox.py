"""What happens to a message once it is allowed: stored, handed over, read, answered or expired.

A reader that will acknowledge takes a lease on what it is handed. Other such readers pass over a leased
message until the lease's process dies or its session ends, so it is shown once and is never lost.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...peers.protocol import RoostError
from ...storage import messaging as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..sessions.models import address
from . import waking
from .models import IDS, LIFECYCLE, UNREAD

_EXPIRED_A_BATCH = 500
_TIME_OF = {"deliver": "delivered_at", "consume": "consumed_at", "reply": "replied_at"}


WHEN_MAIL_ARRIVES = Slot[list[Callable[[Transaction, Row, Row], None]]]()
"""Each gets the sender and the recipient. They are on every message's way, so they must be quick."""


def arrivals(peer_id: int) -> tuple[str, int]:
    """Woken when there may be more for a peer's readers."""
    return ("mail", peer_id)


def answers(message_id: int) -> tuple[str, int]:
    """Woken when a message gets its first reply."""
    return ("answer", message_id)


def find(call: Call, id: str) -> Row:
    """A message that was sent from or to the caller's project."""
    message = call.db.one(stored.BY_ID, id=IDS.read(id))
    if not message and 0 < IDS.read(id) < call.db.value(stored.LAST_ID):
        raise RoostError("NOT_FOUND", f"{id} was pruned as old mail (history.keep_days), or lost in a repair.")
    if not message or call.caller.project not in (message.sender_project, message.recipient_project):
        raise IDS.unknown(id)
    return message


def store(tx: Transaction, sender: Row, recipient: Row, columns: dict[str, Any]) -> Row:
    if recipient.model:
        columns["wake"] = waking.outlook(tx, sender, recipient, columns.get("depth"))
    message = tx.written[recipient.id] = stored.add(tx.db, sender, recipient, tx.now, columns)
    origin = address(sender.name, sender.project, recipient.project)
    tx.emit("message_sent", recipient.project, id=IDS.show(message.id), to=recipient.name, **{"from": origin})
    tx.wake(arrivals(recipient.id))
    for react in WHEN_MAIL_ARRIVES.of(tx.engine):
        react(tx, sender, recipient)
    if message.expires_at:
        tx.after_commit(tx.engine.schedule, expire, message.expires_at)
    return message


def change(tx: Transaction, message: Row, **columns: Any) -> Row:
    """Keeps the copy of a mailbox's newest in `tx.written` true. What changes a whole mailbox drops that copy."""
    message = tx.db.update(stored.messages, message, **columns)
    if (newest := tx.written.get(message.recipient_id)) and newest.id == message.id:
        tx.written[message.recipient_id] = message
    return message


def as_it_stands(tx: Transaction, message: Row) -> Row:
    newest = tx.written.get(message.recipient_id)
    return newest if newest and newest.id == message.id else tx.db.one(stored.BY_ID, id=message.id)


def advance(tx: Transaction, message: Row, action: str, **columns: Any) -> Row:
    """Take a step of the lifecycle, unless the message is already past it."""
    if not LIFECYCLE.allows(message.state, action):
        return change(tx, message, **columns) if columns else message
    state = LIFECYCLE.after(message.state, action, IDS.show(message.id))
    is_read = message.state in UNREAD and state not in UNREAD
    if is_read:
        columns |= {"reader": None, "reader_process": None}
    if action in _TIME_OF:
        columns[_TIME_OF[action]] = tx.now
    tx.emit(f"message_{state}", message.recipient_project, id=IDS.show(message.id), to=message.recipient)
    message = change(tx, message, state=state, **columns)
    if is_read:
        stored.add_unread(tx.db, message.recipient_id, -1)
    return message


def unread_for(call: Call, peer_id: int, readers: list[str] | None, after: int, topic: str | None) -> Iterable[Row]:
    """Oldest first. With `readers`, those that are leased to another living reader are left out."""
    # A waiting reader mostly finds nothing, or only what has just been stored.
    unread, newest = stored.unread_count(call.db, peer_id), call.tx.written.get(peer_id)
    if unread == 1 and newest and newest.state == "accepted" and not after and not topic:
        return [newest]
    return _search(call, peer_id, readers, after, topic) if unread else []


def _search(call: Call, peer_id: int, readers: list[str] | None, after: int, topic: str | None) -> Iterator[Row]:
    held = ""
    while True:
        for message in call.db.each(stored.UNREAD, peer_id=peer_id, after=after, topic=topic, held=held):
            after = message.id
            if readers and not is_free_for(call, message, readers):
                held += f'"{message.reader}"'  # SQLite passes over the rest of that reader's.
                break
            yield message
        else:
            return


def is_free_for(call: Call, message: Row, readers: list[str]) -> bool:
    if message.reader is None or message.reader in readers or not call.is_alive(message.reader_process):
        return True
    process = message.reader_process
    call.tx.after_commit(call.tx.engine.when_dead, process, _release_leases, message.recipient_id, process)
    return False


def hand_over(call: Call, message: Row, reader: str | None) -> Row:
    if reader is None or reader == message.reader:
        return advance(call.tx, message, "deliver")
    return advance(call.tx, message, "deliver", reader=reader, reader_process=call.client.process)


def _release_leases(tx: Transaction, peer_id: int, process: str) -> None:
    tx.db.run(stored.RELEASE_LEASES, peer_id=peer_id, process=process)
    tx.written.pop(peer_id, None)
    tx.wake(arrivals(peer_id))


def release_leases_of_session(tx: Transaction, peer: Row) -> None:
    _release_leases(tx, peer.id, peer.process)


def expire(tx: Transaction) -> None:
    for message in tx.db.all(stored.EXPIRED, now=tx.now, limit=_EXPIRED_A_BATCH):
        advance(tx, message, "expire")
    if (next_expiry := tx.db.value(stored.NEXT_EXPIRY)) is not None:
        tx.after_commit(tx.engine.schedule, expire, next_expiry)
