"""Resources, and the requests that wait for or hold them. A grant is a request in the state `granted`."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, func, select

from .database import Query, metadata, param
from .sessions import peers, projects

MACHINE = 0
"""The `project_id` of a resource that all projects share."""

resources = Table(
    "resources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("project_id", Integer, nullable=False),
    # What `resources set` gave, which wins over the configuration.
    Column("capacity", Integer),
    Column("pool", Text),
    Column("env", Text),
    Column("controller_id", ForeignKey("peers.id")),
    Index("resources_name", "name", "project_id", unique=True),
)

requests = Table(
    "resource_requests",
    metadata,
    Column("id", Integer, primary_key=True),  # also its place in every queue
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("workspace", Text, nullable=False),
    Column("overrides", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("is_command", Integer, nullable=False),
    Column("process", Text, nullable=False),  # the command, or else whoever is waiting for the answer
    Column("process_session", Integer),
    Column("asked", Text, nullable=False),  # JSON: units by name
    Column("within", Text, nullable=False),  # JSON: the grants that cannot end before it is answered
    Column("task_id", Integer),  # it goes with a task's thread, and follows no process
    Column("purpose", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("changed_at", Float, nullable=False),
    Column("refusal_code", Text),
    Column("refusal", Text),
    Column("tool", Text),  # SUB-AGENT/ID of the agent's call that it is for
)
_request = requests.c
_live = _request.state.in_(["waiting", "granted"])
_away = _request.state == "away"
Index("resource_requests_live", _request.id, sqlite_where=_live)
Index("resource_requests_away", _request.changed_at, sqlite_where=_away)

needs = Table(
    "resource_needs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("request_id", ForeignKey("resource_requests.id"), nullable=False),
    Column("resource_id", ForeignKey("resources.id"), nullable=False),
    Column("units", Integer, nullable=False),  # beyond those of the grants that it is within
    Column("approved", Integer, nullable=False),
    Column("values", Text),  # JSON: what it was given from a pool
    Index("resource_needs_request", "request_id"),
)

pool_uses = Table(
    "pool_uses",
    metadata,
    Column("resource_id", ForeignKey("resources.id"), primary_key=True),
    Column("workspace", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("turn", Integer, nullable=False),
    sqlite_with_rowid=False,
)

BY_NAME = Query(
    resources.select().where(resources.c.name == param("name"), resources.c.project_id == param("project_id"))
)
EVERY = Query(resources.select())

_requests = (
    select(requests, peers.c.name.label("peer"), peers.c.project_id, projects.c.name.label("project"))
    .join(peers, peers.c.id == _request.peer_id)
    .join(projects)
)
REQUEST_BY_ID = Query(_requests.where(_request.id == param("id")))
LIVE = Query(_requests.where(_live).order_by(_request.id))
AWAY = Query(_requests.where(_away).order_by(_request.changed_at))

_needs = select(
    needs,
    *(resources.c[name] for name in ("name", "capacity", "pool", "env", "controller_id")),
).join(resources)
NEEDS = Query(_needs.where(needs.c.request_id == param("id")).order_by(needs.c.id))
LIVE_NEEDS = Query(_needs.where(needs.c.request_id.in_(select(_request.id).where(_live))).order_by(needs.c.request_id))
HELD_NEEDS = Query(
    needs.select().where(
        needs.c.request_id.in_(select(_request.id).where(_live, _request.state == "granted")),
        needs.c.resource_id + 0 == param("resource_id"),
        needs.c.units > 0,
    )
)
DROP_NEEDS = Query(needs.delete().where(needs.c.request_id == param("id")))

_in_pool = pool_uses.c.resource_id == param("resource_id")
POOL_USES = Query(pool_uses.select().where(_in_pool).order_by(pool_uses.c.turn))
NOTE_USE = Query(
    pool_uses.insert()
    .prefix_with("OR REPLACE")
    .values(
        **{name: param(name) for name in ("resource_id", "workspace", "value")},
        turn=select(func.coalesce(func.max(pool_uses.c.turn), 0) + 1).where(_in_pool).scalar_subquery(),
    )
)
