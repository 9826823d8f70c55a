"""Agents' requests, which are also the log of decisions, and the answers that hold beyond one."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, func, select

from .database import Query, metadata, param
from .runs import hosts, runs
from .sessions import peers

permission_requests = Table(
    "permission_requests",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", ForeignKey("runs.id"), nullable=False),
    Column("call", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("reason", Text),  # why it was allowed or refused
    Column("action", Text),  # JSON, with secrets redacted
    Column("key", Text),  # a digest of exactly what it is about
    Column("warning", Text),  # whose work it runs into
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
OF_RUN_AND_SUB_AGENTS = Query(
    select(_request.state)
    .select_from(permission_requests.join(runs))
    .where(_request.run_id >= param("run_id"))  # A sub-agent's run is later, so the index skips all earlier history.
    .where((runs.c.id == param("run_id")) | (runs.c.parent_id == param("run_id")))
)
ASKED = Query(permission_requests.select().where(_asked))
DECIDED = Query(
    permission_requests.select()
    .select_from(permission_requests.join(runs).join(hosts).join(peers, peers.c.id == hosts.c.peer_id))
    .where(_request.state != "asked", peers.c.project_id == param("project_id"))
    .order_by(_request.id.desc())
    .limit(param("limit"))
)

permission_answers = Table(
    "permission_answers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("project_id", ForeignKey("projects.id")),  # null for the user's
    Column("host_id", ForeignKey("hosts.id")),  # for a session's: the outermost host of the work
    Column("key", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("allowed", Integer, nullable=False),
    Column("at", Float, nullable=False),
    Column("revoked_at", Float),
    Index("permission_answers_key", "key"),
)
_answer = permission_answers.c
_in_project = permission_answers.select().where(
    _answer.revoked_at.is_(None), func.coalesce(_answer.project_id, param("project_id")) == param("project_id")
)
ANSWERS_IN = Query(_in_project.select_from(permission_answers.outerjoin(hosts)).where(hosts.c.ended_at.is_(None)))
ANSWERS_TO = Query(
    _in_project.where(_answer.key == param("key"), func.coalesce(_answer.host_id, param("host_id")) == param("host_id"))
)
