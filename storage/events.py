"""The durable log of state changes."""

from sqlalchemy import Column, Float, Integer, Table, Text, func, select

from .database import Query, metadata, param

events = Table(
    "events",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("type", Text, nullable=False),
    Column("project", Text),
    Column("data", Text, nullable=False),
)
_event = events.c

LAST_SEQ = Query(select(func.coalesce(func.max(_event.seq), 0)))
NEXT_SEQ = Query(select(func.min(_event.seq)).where(_event.seq > param("after")))
_wanted = events.select().where(
    _event.seq > param("after"),
    _event.seq <= param("end"),
    param("project").is_(None) | _event.project.is_(None) | (_event.project == param("project")),
)
FIRST = Query(_wanted.order_by(_event.seq).limit(param("limit")))
LAST = Query(_wanted.order_by(_event.seq.desc()).limit(param("limit")))
LAST_AT = Query(select(events.c.at).order_by(events.c.seq.desc()).limit(1))
