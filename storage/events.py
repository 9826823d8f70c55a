"""The durable log of state changes."""

from typing import Any

from sqlalchemy import func, select

from .database import Query, Value, param
from .records import COMPACT_JSON, Record, column, table


class EventRecord(Record):
    """One state change in the log."""

    seq: int = column(primary_key=True)
    at: float = column()
    type: str = column()
    project: str | None = column()
    data: dict[str, Any] = column(json_format=COMPACT_JSON)


events = table("events", EventRecord)
_event = events.c

LAST_SEQ = Value[int](select(func.coalesce(func.max(_event.seq), 0)))
NEXT_SEQ = Value[int | None](select(func.min(_event.seq)).where(_event.seq > param("after")))
_wanted = events.select().where(
    _event.seq > param("after"),
    _event.seq <= param("end"),
    param("project").is_(None) | _event.project.is_(None) | (_event.project == param("project")),
)
FIRST = Query(EventRecord, _wanted.order_by(_event.seq).limit(param("limit")))
LAST = Query(EventRecord, _wanted.order_by(_event.seq.desc()).limit(param("limit")))
LAST_AT = Value[float | None](select(events.c.at).order_by(events.c.seq.desc()).limit(1))
