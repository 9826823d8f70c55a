"""Agents' requests, which are also the log of decisions, and the answers that hold beyond one."""

from typing import Literal, TypedDict

from sqlalchemy import Index, func, select

from .database import Query, Value, param
from .records import COMPACT_JSON, Record, column, table
from .runs import hosts, runs
from .sessions import peers

PermissionState = Literal["asked", "allowed", "refused"]
AnswerScope = Literal["session", "project", "user"]


class StoredAction(TypedDict):
    """What an agent asked to do."""

    kind: Literal["read", "edit", "command", "fetch", "tool"]
    subject: str
    paths: list[str]
    server: str | None
    directory: str


class PermissionRequestRecord(Record):
    """An agent's request to make one tool call, and the decision on it."""

    id: int = column(primary_key=True)
    run_id: int = column("runs.id")
    call: str = column()
    state: PermissionState = column()
    text: str = column()
    reason: str | None = column()  # why it was allowed or refused
    action: StoredAction | None = column(json_format=COMPACT_JSON)  # with secrets redacted
    key: str | None = column()  # a digest of exactly what it is about
    warning: str | None = column()  # whose work it runs into
    asked_at: float = column()
    expires_at: float = column()


permission_requests = table(
    "permission_requests", PermissionRequestRecord, Index("permission_requests_call", "run_id", "call", unique=True)
)
_request = permission_requests.c
_asked = _request.state == "asked"
Index("permission_requests_asked", _request.expires_at, sqlite_where=_asked)

_of_run = permission_requests.select().where(_request.run_id == param("run_id"))
BY_CALL = Query(PermissionRequestRecord, _of_run.where(_request.call == param("call")))
REFUSED = Query(PermissionRequestRecord, _of_run.where(_request.state == "refused"))
OF_RUN_AND_SUB_AGENTS = Value[PermissionState](
    select(_request.state)
    .select_from(permission_requests.join(runs))
    .where(_request.run_id >= param("run_id"))  # A sub-agent's run is later, so the index skips all earlier history.
    .where((runs.c.id == param("run_id")) | (runs.c.parent_id == param("run_id")))
)
ASKED = Query(PermissionRequestRecord, permission_requests.select().where(_asked))
DECIDED = Query(
    PermissionRequestRecord,
    permission_requests.select()
    .select_from(permission_requests.join(runs).join(hosts).join(peers, peers.c.id == hosts.c.peer_id))
    .where(_request.state != "asked", peers.c.project_id == param("project_id"))
    .order_by(_request.id.desc())
    .limit(param("limit")),
)


class AnswerRecord(Record):
    """An answer of the person's that holds for later requests too."""

    id: int = column(primary_key=True)
    scope: AnswerScope = column()
    project_id: int | None = column("projects.id")  # null if the scope is `user`
    host_id: int | None = column("hosts.id")  # if the scope is `session`: the outermost host of the work
    key: str = column()
    action: StoredAction = column(json_format=COMPACT_JSON)
    allowed: bool = column()
    at: float = column()
    revoked_at: float | None = column()


permission_answers = table("permission_answers", AnswerRecord, Index("permission_answers_key", "key"))
_answer = permission_answers.c
_in_project = permission_answers.select().where(
    _answer.revoked_at.is_(None), func.coalesce(_answer.project_id, param("project_id")) == param("project_id")
)
ANSWERS_IN = Query(
    AnswerRecord, _in_project.select_from(permission_answers.outerjoin(hosts)).where(hosts.c.ended_at.is_(None))
)
ANSWERS_TO = Query(
    AnswerRecord,
    _in_project.where(
        _answer.key == param("key"), func.coalesce(_answer.host_id, param("host_id")) == param("host_id")
    ),
)
