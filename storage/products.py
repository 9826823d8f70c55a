"""Agent products: which peer each of their sessions is, where its turn stands, and that they have connected."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, select

from .database import REMEMBERED, Query, metadata, param
from .sessions import peers

keys = Table(
    "product_keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("product", Text, nullable=False),
    Column("key", Text, nullable=False),  # the product's own id for a conversation
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("read_to", Integer),  # how many bytes of its transcript have been searched for usage
    Column("first_seen_at", Float),  # older model calls in its transcript are copies, as in a fork's
    Index("product_keys_key", "product", "key", unique=True),
    Index("product_keys_peer", "peer_id"),
    info={REMEMBERED: True},
)

progress = Table(
    "product_turns",
    metadata,
    Column("id", ForeignKey("peers.id"), primary_key=True),
    Column("turn_id", ForeignKey("turns.id")),  # the latest, which may have ended
    Column("changed", Integer),  # it has written a file
    Column("toolless", Integer),  # automatic turns since its last tool call
    Column("recap_due", Integer),
    Column("doubted_until", Float),  # its terminal may have closed
)

contacts = Table(
    "product_contacts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("product", Text, nullable=False),
    Column("route", Text, nullable=False),
    Column("at", Float, nullable=False),
    Index("product_contacts_route", "product", "route", unique=True),
)

BY_KEY = Query(keys.select().where(keys.c.product == param("product"), keys.c.key == param("key")))
PEERS_IN = Query(
    select(peers.c.id)
    .join(keys)
    .where(keys.c.product == param("product"), peers.c.workspace == param("workspace"))
    .distinct()
)
FORGET_KEYS = Query(keys.delete().where(keys.c.peer_id == param("peer_id")))
START_AFRESH = Query(progress.insert().prefix_with("OR REPLACE").values(id=param("id")))
NOTE_CONTACT = Query(
    contacts.insert().prefix_with("OR REPLACE").values({name: param(name) for name in ("product", "route", "at")})
)
CONTACTS = Query(contacts.select())
