"""Turns, and the usage that was reported for them."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text

from .database import Query, metadata, param

turns = Table(
    "turns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("goal_id", ForeignKey("goals.id")),
    Column("began_at", Float, nullable=False),
    Column("ended_at", Float),
)

usage = Table(
    "usage",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id"), nullable=False),
    Column("call", Text),  # the reporter's id for the model call
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("goal_id", ForeignKey("goals.id")),
    Column("run_id", ForeignKey("runs.id")),
    Column("at", Float, nullable=False),
    Column("tokens", Integer, nullable=False),
    Column("cost_usd", Float),
    Column("reserved", Integer),  # an estimate, until the call is reported
    Index("usage_call", "project_id", "peer_id", "call", unique=True),
)

TURN_AT = Query(
    turns.select()
    .where(turns.c.peer_id == param("peer_id"), turns.c.began_at <= param("at"))
    .order_by(turns.c.id.desc())
    .limit(1)
)
BY_CALL = Query(
    usage.select().where(
        usage.c.project_id == param("project_id"), usage.c.peer_id == param("peer_id"), usage.c.call == param("call")
    )
)
