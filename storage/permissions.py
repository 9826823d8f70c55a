"""Agents' requests that no rule allowed."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text

from .database import Query, metadata, param

permission_requests = Table(
    "permission_requests",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("call", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("reason", Text),  # why it was refused
    Column("asked_at", Float, nullable=False),
    Column("expires_at", Float, nullable=False),
    Index("permission_requests_call", "run_id", "call", unique=True),
)
_request = permission_requests.c
_asked = _request.state == "asked"
Index("permission_requests_asked", _request.expires_at, sqlite_where=_asked)

_of_run = permission_requests.select().where(_request.run_id == param("run_id"))
BY_CALL = Query(_of_run.where(_request.call == param("call")))
REFUSED = Query(_of_run.where(_request.state == "refused"))
ASKED = Query(permission_requests.select().where(_asked))
