"""Messages. Most indexes are partial, because each index that a send touches adds a page to its commit."""

from typing import Literal

from sqlalchemy import Index, func, select

from .database import Database, Query, Value, Write, list_param, param
from .records import Record, Values, column, from_stored, joined, table
from .sessions import PeerRecord, peers, projects

MessageState = Literal["accepted", "delivered", "consumed", "replied", "expired"]
WakeOutcome = Literal["woken", "busy", "waiting", "unreachable", "notify", "broadcast", "limit"]


class MessageRecord(Record):
    """A message from one peer to another."""

    id: int = column(primary_key=True)
    sender_id: int = column("peers.id")
    recipient_id: int = column("peers.id")
    state: MessageState = column()
    topic: str | None = column()
    reply_to: int | None = column()
    conversation: int | None = column()  # the first message's id; null in that message itself
    broadcast: bool = column()
    sent_at: float = column()
    expires_at: float | None = column()
    delivered_at: float | None = column()
    consumed_at: float | None = column()
    replied_at: float | None = column()
    reader: str | None = column()
    reader_process: str | None = column()
    key: str | None = column()
    key_digest: bytes | None = column()
    text: str = column()
    depth: int | None = column()  # which automatic turn in a row it would start; null if it starts none
    wake: WakeOutcome | None = column()
    sender: str = joined()
    sender_project: str = joined()
    recipient: str = joined()
    recipient_project: str = joined()
    recipient_online: bool = joined()


messages = table("messages", MessageRecord)
_message = messages.c
is_unread = _message.state.in_(["accepted", "delivered"])
_expiring = is_unread & _message.expires_at.is_not(None)
is_read = _message.state.not_in(["accepted", "delivered"])
Index("messages_unread", _message.recipient_id, sqlite_where=is_unread)
Index("messages_read", _message.recipient_id, sqlite_where=is_read)
Index("messages_read_from", _message.sender_id, sqlite_where=is_read)
Index("messages_expiring", _message.expires_at, sqlite_where=_expiring)
Index("messages_conversation", _message.conversation, sqlite_where=_message.conversation.is_not(None))
Index("messages_key", _message.sender_id, _message.key, sqlite_where=_message.key.is_not(None))

_sender, _recipient = peers.alias("sender"), peers.alias("recipient")
_from, _to = projects.alias("origin"), projects.alias("destination")
_messages = messages.join_records(
    select(
        messages,
        _sender.c.name.label("sender"),
        _from.c.name.label("sender_project"),
        _recipient.c.name.label("recipient"),
        _to.c.name.label("recipient_project"),
        _recipient.c.session.is_not(None).label("recipient_online"),
    )
    .join(_sender, _sender.c.id == _message.sender_id)
    .join(_recipient, _recipient.c.id == _message.recipient_id)
    .join(_from, _from.c.id == _sender.c.project_id)
    .join(_to, _to.c.id == _recipient.c.project_id)
)
_oldest_first = _messages.order_by(_message.id)
_on_topic = param("topic").is_(None) | (_message.topic == param("topic"))
_to_peer = _message.recipient_id == param("peer_id")

BY_ID = Query(MessageRecord, _messages.where(_message.id == param("id")))
LAST_ID = Value[int](select(func.coalesce(func.max(_message.id), 0)))
BY_KEY = Query(MessageRecord, _messages.where(_message.sender_id == param("peer_id"), _message.key == param("key")))
_not_held = _message.reader.is_(None) | (func.instr(param("held"), func.json_quote(_message.reader)) == 0)
UNREAD = Query(
    MessageRecord, _oldest_first.where(is_unread, _to_peer, _message.id > param("after"), _on_topic, _not_held)
)
"""`held` is the readers whose leases are passed over, each in double quotes."""
FIRST_REPLY = Query(
    MessageRecord,
    _oldest_first.where(
        _message.conversation == param("conversation"), _message.id > param("id"), _message.reply_to == param("id")
    ),
)
_COUNT_UNREAD = Value[int](select(func.count()).where(is_unread, _to_peer))
EXPIRED = Query(MessageRecord, _messages.where(_expiring, _message.expires_at <= param("now")).limit(param("limit")))
NEXT_EXPIRY = Value[float | None](select(func.min(_message.expires_at)).where(_expiring))
RELEASE_LEASES = Write(
    messages.update()
    .where(is_unread, _to_peer, _message.reader_process == param("process"))
    .values(reader=None, reader_process=None)
)

_earlier = select(_message.id).where(_message.id < param("before"), _on_topic)
_newest_first = _earlier.order_by(_message.id.desc()).limit(param("limit"))
_anyone = param("other_id").is_(None)
_received = _newest_first.where(_to_peer, _anyone | (_message.sender_id == param("other_id")))
IN_CONVERSATION = [
    Value[int](_earlier.where(_message.id == param("conversation"))),
    Value[int](_newest_first.where(_message.conversation == param("conversation"))),
]
_sent = _newest_first.where(
    _message.sender_id == param("peer_id"), _anyone | (_message.recipient_id == param("other_id"))
)
any_unread = _message.recipient_id.in_(select(peers.c.id).correlate(None)) & is_unread
"""Unread mail has no index by sender. This finds it through the mailboxes, whose size is bounded."""
_MAILBOXES_USED = Value[int](
    select(_message.recipient_id).distinct().where(any_unread, _message.sender_id == param("peer_id"))
)
_in_mailboxes = _message.recipient_id.in_(list_param("mailboxes"))
OF_PEER = [
    Value[int](_received.where(is_unread)),
    Value[int](_received.where(is_read)),
    Value[int](_sent.where(_in_mailboxes, is_unread)),
    Value[int](_sent.where(is_read)),
]
"""A history is the newest ids of several queries together, each of which has its own index."""


def add(
    db: Database, sender: PeerRecord, recipient: PeerRecord, now: float, values: Values[MessageRecord]
) -> MessageRecord:
    """Store a message, and give it as `BY_ID` would."""
    columns = {"sender_id": sender.id, "recipient_id": recipient.id, "state": "accepted", "sent_at": now, **values}
    id = db.insert(messages, **columns)
    add_unread(db, recipient.id, 1)
    if (used := db.tallies.get((_MAILBOXES_USED, sender.id))) is not None:
        used.add(recipient.id)
    columns |= {
        "id": id,
        "sender": sender.name,
        "sender_project": sender.project,
        "recipient": recipient.name,
        "recipient_project": recipient.project,
        "recipient_online": recipient.session is not None,
    }
    return from_stored(MessageRecord, columns)


def mailboxes_used(db: Database, peer_id: int) -> str:
    """For `OF_PEER`: those that may hold unread mail from this peer. The backlog of any other then costs it nothing."""
    key = (_MAILBOXES_USED, peer_id)
    if key not in db.tallies:
        db.tallies[key] = set(db.values(_MAILBOXES_USED, peer_id=peer_id))
    return str(list(db.tallies[key]))


def unread_count(db: Database, peer_id: int) -> int:
    """Counted once, and then kept by `add_unread`. A column for it would cost every send another page."""
    key = (messages, peer_id)
    if key not in db.tallies:
        db.tallies[key] = db.value(_COUNT_UNREAD, peer_id=peer_id)
    return db.tallies[key]


def add_unread(db: Database, peer_id: int, change: int) -> None:
    """Call this after the write that it follows."""
    if (key := (messages, peer_id)) in db.tallies:
        db.tallies[key] += change
