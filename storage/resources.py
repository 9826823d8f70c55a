"""Resources, and the requests that wait for or hold them. A grant is a request in the state `granted`."""

from typing import Literal

from sqlalchemy import Index, func, select

from .database import Query, Write, param
from .records import SORTED_JSON, Record, column, joined, table
from .sessions import peers, projects

MACHINE = 0
"""The `project_id` of a resource that all projects share."""

RequestState = Literal["waiting", "granted", "away", "released", "refused", "cancelled"]


class ResourceRecord(Record):
    """A named resource."""

    id: int = column(primary_key=True)
    name: str = column()
    project_id: int = column()
    # What `resources set` gave, which wins over the configuration.
    capacity: int | None = column()
    pool: list[str] = column(null_is_empty=True)
    env: str | None = column()
    controller_id: int | None = column("peers.id")


resources = table("resources", ResourceRecord, Index("resources_name", "name", "project_id", unique=True))


class ResourceRequestRecord(Record):
    """A request for resources. In the state `granted` it is a grant."""

    id: int = column(primary_key=True)  # also its place in every queue
    peer_id: int = column("peers.id")
    workspace: str = column()
    overrides: str = column()
    state: RequestState = column()
    is_command: bool = column()
    process: str = column()  # the command, or else whoever is waiting for the answer
    process_session: int | None = column()
    asked: dict[str, int] = column(json_format=SORTED_JSON)  # units by name
    within: list[int] = column()  # the grants that cannot end before it is answered
    task_id: int | None = column()  # it goes with a task's thread, and follows no process
    purpose: str = column()
    created_at: float = column()
    changed_at: float = column()
    refusal_code: str | None = column()
    refusal: str | None = column()
    tool: str | None = column()  # SUB-AGENT/ID of the agent's call that it is for
    peer: str = joined()
    project_id: int = joined()
    project: str = joined()


requests = table("resource_requests", ResourceRequestRecord)
_request = requests.c
_live = _request.state.in_(["waiting", "granted"])
_away = _request.state == "away"
Index("resource_requests_live", _request.id, sqlite_where=_live)
Index("resource_requests_away", _request.changed_at, sqlite_where=_away)


class NeedRecord(Record):
    """What one request needs of one resource, with that resource's own columns."""

    id: int = column(primary_key=True)
    request_id: int = column("resource_requests.id")
    resource_id: int = column("resources.id")
    units: int = column()  # beyond those of the grants that it is within
    approved: bool = column()
    values: list[str] = column(null_is_empty=True)  # what it was given from a pool
    name: str = joined()
    capacity: int | None = joined()
    pool: list[str] = joined()
    env: str | None = joined()
    controller_id: int | None = joined()


needs = table("resource_needs", NeedRecord, Index("resource_needs_request", "request_id"))


class PoolUseRecord(Record):
    """A workspace's last use of one value of a pool."""

    resource_id: int = column("resources.id", primary_key=True)
    workspace: str = column(primary_key=True)
    value: str = column(primary_key=True)
    turn: int = column()


pool_uses = table("pool_uses", PoolUseRecord, sqlite_with_rowid=False)

BY_NAME = Query(
    ResourceRecord,
    resources.select().where(resources.c.name == param("name"), resources.c.project_id == param("project_id")),
)
EVERY = Query(ResourceRecord, resources.select())

_requests = requests.join_records(
    select(requests, peers.c.name.label("peer"), peers.c.project_id, projects.c.name.label("project"))
    .join(peers, peers.c.id == _request.peer_id)
    .join(projects)
)
LIVE = Query(ResourceRequestRecord, _requests.where(_live).order_by(_request.id))
AWAY = Query(ResourceRequestRecord, _requests.where(_away).order_by(_request.changed_at))

_needs = needs.join_records(
    select(
        needs,
        *(resources.c[name] for name in ("name", "capacity", "pool", "env", "controller_id")),
    ).join(resources)
)
NEEDS = Query(NeedRecord, _needs.where(needs.c.request_id == param("id")).order_by(needs.c.id))
LIVE_NEEDS = Query(
    NeedRecord, _needs.where(needs.c.request_id.in_(select(_request.id).where(_live))).order_by(needs.c.request_id)
)
HELD_NEEDS = Query(
    NeedRecord,
    _needs.where(
        needs.c.request_id.in_(select(_request.id).where(_live, _request.state == "granted")),
        needs.c.resource_id + 0 == param("resource_id"),
        needs.c.units > 0,
    ),
)
DROP_NEEDS = Write(needs.delete().where(needs.c.request_id == param("id")))

_in_pool = pool_uses.c.resource_id == param("resource_id")
POOL_USES = Query(PoolUseRecord, pool_uses.select().where(_in_pool).order_by(pool_uses.c.turn))
NOTE_USE = Write(
    pool_uses.insert()
    .prefix_with("OR REPLACE")
    .values(
        **{name: param(name) for name in ("resource_id", "workspace", "value")},
        turn=select(func.coalesce(func.max(pool_uses.c.turn), 0) + 1).where(_in_pool).scalar_subquery(),
    )
)
