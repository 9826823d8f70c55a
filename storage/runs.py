"""Hosts, and the runs that they execute."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, exists, func, select

from .database import Query, metadata, param
from .sessions import peers, projects

OWN_RUNNER = "roost"
"""The name of the runner that is Roost's own agent."""

hosts = Table(
    "hosts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("peer_id", ForeignKey("peers.id"), nullable=False),
    Column("process", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("directory", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("overrides", Text, nullable=False),
    Column("root_id", ForeignKey("peers.id"), nullable=False),  # the lead whose threads it uses
    Column("parent_run_id", Integer),  # the run that submitted this work
    Column("model_id", Integer),  # the peer that submitted it, if that is a model
    Column("goal_id", Integer),  # the goal that this model had then
    Column("pool", Text),  # that model's session or run, whose teams share one budget
    Column("detached", Integer, nullable=False),
    Column("base", Text),  # with worktrees: the commit that they start from
    Column("within", Text),  # JSON: the grants around whoever submitted it, which its tasks pass through
    Column("hungry", Integer),  # it has work that only the machine's limit holds back
    Column("held_until", Float),  # a provider's limit
    Column("requests", Integer),  # reserved or reported, by it and all its descendants
    Column("tokens", Integer),
    Column("cost_usd", Float),
    Column("seconds_before", Float),  # for which earlier hosts had its team
    Column("successor_id", Integer),  # the host that resumed its team, and goes on with its budget
    Column("unapproved", Integer),  # a model supplied its commands, and the person has not decided
    Column("allow", Text),  # JSON: the rules that it has beside the configured ones
    Column("runner", Text),  # for work that names none
    Column("available", Text),  # JSON: the runners on its PATH
    Column("mode", Text),  # of permissions, if not the configured one
    Column("attended", Integer),  # 0 if nobody can be asked
    Column("problem", Text),  # why one of them cannot work
    Column("started_at", Float, nullable=False),
    Column("ended_at", Float),
    Index("hosts_process", "process"),
)
_host = hosts.c
_live = _host.ended_at.is_(None)
Index("hosts_live", _host.peer_id, sqlite_where=_live)
Index("hosts_parent_run", _host.parent_run_id, sqlite_where=_live)
Index("hosts_pool", _host.pool, sqlite_where=_host.pool.is_not(None))

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("host_id", ForeignKey("hosts.id"), nullable=False),
    Column("goal_id", ForeignKey("goals.id")),
    Column("task_id", ForeignKey("tasks.id")),
    Column("attempt", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("started_at", Float, nullable=False),
    Column("ended_at", Float),
    Column("process", Text),
    Column("peer_id", Integer),  # a task's own, once it has one
    Column("runner", Text),  # null for a command
    Column("model", Integer),  # an agent's, or one from inside which an agent product has spoken
    Column("commit", Text),
    Column("diffstat", Text),
    Column("merged_at", Float),
    Column("withdrawn", Integer),  # its goal was reopened before its commit was merged
    Column("aside", Text),  # the branch that a goal's changes were put on
    Column("notes", Text),  # JSON: what the person must know of its work in a worktree
    Column("check", Text),  # what must pass after the command, as it stood at the start
    Column("exit_code", Integer),
    Column("failure", Text),  # why it failed, where an exit status does not say
    Column("output", Text),
    Column("parent_id", Integer),  # a sub-agent's lead
    Column("agent", Text),  # its definition
    Column("mode", Text),  # the widest that its definition allows
    Column("budget", Text),  # JSON, if it has a budget of its own: where that differs from the settings
    Column("requests", Integer),  # with a budget: reserved or reported, by it and all its descendants
    Column("tokens", Integer),
    Column("cost_usd", Float),
    Column("spent_before", Text),  # JSON, if it goes on with the budget of earlier runs: what those used
    Column("unmetered", Integer),  # one of those calls reported no tokens
    Column("unpriced", Integer),
)
_run = runs.c
unfinished = _run.ended_at.is_(None)
Index("runs_unfinished", _run.host_id, sqlite_where=unfinished)
Index("runs_parent", _run.parent_id, sqlite_where=unfinished)
Index("runs_goal", _run.goal_id, sqlite_where=_run.goal_id.is_not(None))
Index("runs_worker", _run.host_id, sqlite_where=_run.goal_id.is_not(None))
Index("runs_task", _run.task_id, sqlite_where=_run.task_id.is_not(None))

_hosts = (
    select(hosts, peers.c.name.label("peer"), peers.c.project_id, projects.c.name.label("project"))
    .join(peers, peers.c.id == _host.peer_id)
    .join(projects)
)
HOST_BY_ID = Query(_hosts.where(_host.id == param("id")))
HOST_OF_RUN = Query(_hosts.join(runs, _run.host_id == _host.id).where(_run.id == param("id")))
HOST_BY_PROCESS = Query(_hosts.where(_host.process == param("process")))
_live_hosts = _hosts.where(_live).order_by(_host.id + 0)  # `+ 0` keeps SQLite on the small index
LIVE_HOSTS = Query(_live_hosts)
LIVE_WORKERS = Query(_live_hosts.where(_host.kind == "goals", peers.c.project_id + 0 == param("project_id")))
POOLED = Query(
    select(*(func.sum(_host[name]).label(name) for name in ("requests", "tokens", "cost_usd"))).where(
        _host.pool == param("pool")
    )
)

_in_host = runs.select().where(unfinished, _run.host_id == param("host_id")).order_by(_run.id)
UNFINISHED = Query(_in_host.where(func.coalesce(_run.parent_id, 0) == 0))
WITH_SUB_AGENTS = Query(_in_host)
CHILDREN = Query(runs.select().where(unfinished, _run.parent_id == param("id")))
OF_GOAL = Query(runs.select().where(_run.goal_id == param("id")).order_by(_run.id))
OF_TASK = Query(runs.select().where(_run.task_id == param("id")).order_by(_run.id))

_child = hosts.alias("child")
_lends_its_thread = exists().where(
    _child.c.ended_at.is_(None), _child.c.parent_run_id == _run.id, _child.c.detached == 0
)
_sub = runs.alias("sub")
_waits_for_sub_agents = exists().where(_sub.c.ended_at.is_(None), _sub.c.parent_id == _run.id)
_is_teammate = (_host.kind == "team") | _run.parent_id.is_not(None)
THREADS = Query(
    select(
        func.count().label("machine"),
        func.count().filter(_host.root_id == param("root_id"), _is_teammate).label("lead"),
    )
    .select_from(runs.join(hosts))
    .where(unfinished, ~_lends_its_thread, ~_waits_for_sub_agents)
)
HUNGRY = Query(select(_host.root_id).where(_live, _host.hungry == 1, _host.root_id != param("root_id")))
WITHOUT_PEER = Query(runs.select().where(unfinished, func.coalesce(_run.task_id, 0) > 0, _run.peer_id.is_(None)))
OF_MODELS = Query(runs.select().where(unfinished, func.coalesce(_run.model, 0) > 0))
