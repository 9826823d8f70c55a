"""Goals, what they wait for, and the workers that take them."""

from sqlalchemy import CheckConstraint, Column, Float, ForeignKey, Index, Integer, Table, Text, exists, func, select

from .database import Query, metadata, param
from .runs import hosts, runs, unfinished
from .sessions import peers, projects

goals = Table(
    "goals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("unmet", Integer, nullable=False),  # how many of the goals that it comes after are not complete
    Column("owner_id", ForeignKey("peers.id")),
    Column("host_id", ForeignKey("hosts.id")),  # the worker that has it now
    Column("keep_working", Integer, nullable=False),
    Column("orphaned", Integer, nullable=False),  # its owner's session has ended since it was last active
    Column("attempts", Integer, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("finished_at", Float),
    Column("stop_reason", Text),
    Column("objective", Text, nullable=False),
    Column("author", Text),  # the model that wrote the objective
    Column("consent", Text),  # `asked` or `given`: the person's, for an agent with wider rules to work on it
    Column("criteria", Text),  # JSON
    Column("verify", Text),
    Column("proposed_verify", Text),  # a model's, until the person decides
    Column("template", Text),  # JSON, until it has been filled in
    Column("token_budget", Integer),
    Column("time_budget", Float),
    Column("tokens_used", Integer),  # null until some usage is reported
    Column("cost_usd", Float),
    Column("active_seconds", Float),
    Column("active_since", Float),  # on the monotonic clock, and only within one daemon's life
    Column("idle_turns", Integer),
    Column("resume_when", Text),
    Column("resume_at", Float),
    Column("resume_on", Text),  # `message`, `goal:ID` or `team:ID`
    Column("checkpoint", Text),  # JSON
    Column("receipt", Text),  # JSON
    Column("feedback", Text),  # why the last attempt was not accepted
    CheckConstraint("status != 'active' OR owner_id IS NOT NULL", name="goals_active_has_owner"),
    Index("goals_queue", "project_id", "status", "unmet", "position"),
)
_goal = goals.c
_open = _goal.finished_at.is_(None)
_active = _goal.status == "active"
Index("goals_one_active", _goal.owner_id, unique=True, sqlite_where=_active)
Index("goals_open", _goal.project_id, _goal.position, sqlite_where=_open)
Index("goals_owned", _goal.owner_id, sqlite_where=_open)

_waiting = _goal.status == "waiting"
Index("goals_waiting", _goal.resume_on, sqlite_where=_waiting)
Index("goals_finished", _goal.project_id, _goal.finished_at, sqlite_where=~_open)

goal_history = Table(
    "goal_history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("goal_id", ForeignKey("goals.id"), nullable=False),
    Column("at", Float, nullable=False),
    Column("event", Text, nullable=False),
    Column("owner", Text),
    Column("detail", Text),
    Index("goal_history_goal", "goal_id"),
)

goal_links = Table(
    "goal_links",
    metadata,
    Column("goal_id", ForeignKey("goals.id"), primary_key=True),
    Column("after_id", ForeignKey("goals.id"), primary_key=True),
    Index("goal_links_after", "after_id"),
    sqlite_with_rowid=False,
)

workers = Table(
    "workers",
    metadata,
    Column("id", ForeignKey("hosts.id"), primary_key=True),
    Column("command", Text, nullable=False),
    Column("max_attempts", Integer, nullable=False),
    Column("follow", Integer, nullable=False),
)

_last_output = (
    select(runs.c.output)
    .where(runs.c.goal_id == _goal.id, runs.c.ended_at.is_not(None))
    .order_by(runs.c.id.desc())
    .limit(1)
    .scalar_subquery()
)
_goals = (
    select(goals, peers.c.name.label("owner"), projects.c.name.label("project"), _last_output.label("output"))
    .join(projects, projects.c.id == _goal.project_id)
    .outerjoin(peers, peers.c.id == _goal.owner_id)
)
_here = _goal.project_id == param("project_id")
_earlier = goals.alias("earlier")
_links = select(_earlier.c.id, _earlier.c.status).join(goal_links, goal_links.c.after_id == _earlier.c.id)
_still_running = exists().where(runs.c.goal_id == _goal.id, unfinished)

# A command may complete its goal before it exits, and its work is committed only after that.
_follows_a_run = exists().where(goal_links.c.goal_id == _goal.id, runs.c.goal_id == goal_links.c.after_id, unfinished)

BY_ID = Query(_goals.where(_goal.id == param("id")))
OPEN = Query(_goals.where(_here, _open).order_by(_goal.position))
EVERY = Query(_goals.where(_here).order_by(_goal.position, _goal.id))
ACTIVE_OF = Query(_goals.where(_active, _goal.owner_id == param("peer_id")))
OWNED_BY = Query(_goals.where(_open, _goal.owner_id == param("peer_id")))
SPENT_OF = Query(_goals.where(_here, _goal.status == "budget_limited", _goal.owner_id == param("peer_id")))
READY = Query(
    _goals.where(_here, _goal.status == "queued", _goal.unmet == 0, _goal.proposed_verify.is_(None), ~_still_running)
    .where(_goal.position > param("after"), ~_follows_a_run)
    .order_by(_goal.position)
    .limit(1)
)
ALL_ACTIVE = Query(_goals.where(_active, _goal.owner_id.is_not(None)))
STARTABLE = Query(_goals.where(_open, _goal.status.in_(("queued", "active", "waiting"))))
WAITING = Query(_goals.where(_waiting))
WAITING_ON = Query(_goals.where(_waiting, _goal.resume_on == param("cause")))
WITH_STATUS = Query(_goals.where(_here, _goal.status == param("status")))
FINISHED_SINCE = Query(_goals.where(_here, ~_open, _goal.finished_at >= param("since")).order_by(_goal.finished_at))
COUNT_FINISHED_SINCE = Query(
    select(_goal.status, func.count())
    .where(_here, ~_open, _goal.finished_at >= param("since"))
    .group_by(_goal.status.concat(""))
)
HISTORY = Query(goal_history.select().where(goal_history.c.goal_id == param("id")).order_by(goal_history.c.id))
UNFINISHED_RUN = Query(runs.select().where(runs.c.goal_id == param("id"), unfinished))
AFTER = Query(_links.where(goal_links.c.goal_id == param("id")).order_by(_earlier.c.id))
ANY_DEPENDANT = Query(goal_links.select().where(goal_links.c.after_id == param("id")).limit(1))
SATISFY = Query(
    goals.update()
    .where(_goal.id.in_(select(goal_links.c.goal_id).where(goal_links.c.after_id == param("id"))))
    .values(unmet=_goal.unmet - param("by"))
)
UNLINK = Query(goal_links.delete().where(goal_links.c.goal_id == param("id")))
RUNS_OF_WORKER = Query(
    runs.select()
    .where(runs.c.host_id == param("host_id"), runs.c.goal_id.is_not(None), runs.c.id > param("after"))
    .order_by(runs.c.id)
)

_positions = select(_goal.position).where(_here, _open)
FIRST_POSITION = Query(_positions.order_by(_goal.position).limit(1))
LAST_POSITION = Query(_positions.order_by(_goal.position.desc()).limit(1))
NTH_POSITION = Query(_positions.order_by(_goal.position).limit(1).offset(param("skip")))
SHIFT = Query(
    goals.update()
    .where(_here, _open, _goal.position.between(param("low"), param("high")))
    .values(position=_goal.position + param("by"))
)

_run = runs.c
_has_commit = _run.commit.is_not(None)
_is_unmerged = _run.merged_at.is_(None)
_committed = (
    select(runs, hosts.c.workspace, hosts.c.ended_at.label("host_ended_at")).join_from(runs, hosts).where(_has_commit)
)
COMMIT_OF = Query(
    _committed.where(_run.goal_id == param("id"), _run.withdrawn.is_(None)).order_by(_run.id.desc()).limit(1)
)
LAST_CHANGES = Query(
    runs.select().where(_run.goal_id == param("id"), _run.diffstat.is_not(None)).order_by(_run.id.desc()).limit(1)
)
COMMITTED = Query(_committed.join(goals, _goal.id == _run.goal_id).where(_here).order_by(_run.id))
WITHDRAW_COMMITS = Query(
    runs.update().where(_run.goal_id == param("id"), _has_commit, _is_unmerged).values(withdrawn=1)
)
_commits_of_worker = select(_run.commit).where(_run.host_id == param("host_id"), _run.goal_id.is_not(None), _has_commit)
LAST_COMMIT_OF_WORKER = Query(_commits_of_worker.order_by(_run.id.desc()).limit(1))
WITHDRAWN_OF_WORKER = Query(_commits_of_worker.where(_run.withdrawn == 1, _is_unmerged))
WORKERS_WITH_WORKTREES = Query(
    select(hosts.c.id, hosts.c.base, hosts.c.ended_at)
    .join(peers, peers.c.id == hosts.c.peer_id)
    .where(hosts.c.kind == "goals", hosts.c.base.is_not(None), peers.c.project_id == param("project_id"))
)
