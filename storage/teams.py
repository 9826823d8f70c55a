"""Teams and their tasks. A task counts what it still waits for, so finding work never walks the graph."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, func, select

from .database import Query, metadata, param
from .runs import hosts, runs
from .sessions import peers, projects

teams = Table(
    "teams",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id"), nullable=False),
    Column("name", Text(collation="NOCASE"), nullable=False),
    Column("lead_id", ForeignKey("peers.id"), nullable=False),
    Column("host_id", ForeignKey("hosts.id"), nullable=False),
    Column("status", Text, nullable=False),
    Column("open", Integer),  # it waits for more tasks until it is shut down
    Column("jobs", Integer),
    Column("threads", Integer, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("finished_at", Float),
    Index("teams_name", "project_id", "name"),
    Index("teams_project", "project_id"),
    Index("teams_host", "host_id", unique=True),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("team_id", ForeignKey("teams.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("unmet", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("retries", Integer, nullable=False),
    Column("timeout_seconds", Float),
    Column("run_id", Integer),  # the latest attempt
    Column("reason", Text),
    Column("command", Text, nullable=False),  # with a runner, its prompt
    Column("runner", Text),
    Column("agent", Text),  # a definition, for Roost's own
    Column("verify", Text),
    Column("resources", Text),  # JSON: units by name
    Column("request_id", Integer),  # for them, from when it is ready until it starts
    Index("tasks_name", "name", "team_id", unique=True),
    Index("tasks_ready", "team_id", "status", "unmet"),
)

task_links = Table(
    "task_links",
    metadata,
    Column("after_id", ForeignKey("tasks.id"), primary_key=True),
    Column("task_id", ForeignKey("tasks.id"), primary_key=True),
    Index("task_links_task", "task_id"),
    sqlite_with_rowid=False,
)

plans = Table(
    "plans",
    metadata,
    Column("id", ForeignKey("hosts.id"), primary_key=True),
    Column("request", Text, nullable=False),
    Column("repairs", Integer, nullable=False),
    Column("text", Text),  # the team file that it came to
    Column("outcome", Text),
)
_team, _task, _link = teams.c, tasks.c, task_links.c
Index("tasks_runner", _task.team_id, _task.runner, sqlite_where=_task.runner.is_not(None))
Index("tasks_asking", _task.team_id, sqlite_where=_task.request_id.is_not(None))

_teams = (
    select(
        teams,
        peers.c.name.label("lead"),
        projects.c.name.label("project"),
        hosts.c.directory,
        hosts.c.workspace,
        hosts.c.unapproved,
        hosts.c.base,
        hosts.c.problem,
    )
    .join(hosts, hosts.c.id == _team.host_id)
    .join(peers, peers.c.id == _team.lead_id)
    .join(projects, projects.c.id == _team.project_id)
)
_latest_first = _teams.where(_team.project_id == param("project_id")).order_by(_team.id.desc())
BY_ID = Query(_teams.where(_team.id == param("id")))
BY_HOST = Query(_teams.where(_team.host_id == param("host_id")))
BY_NAME = Query(_latest_first.where(_team.name == param("name")).limit(1))
RUNNING = Query(_latest_first.where(_team.status.in_(["running", "cancelling"])))
LATEST = Query(_latest_first.limit(param("limit")))
WITH_TASK = Query(_latest_first.where(_team.id.in_(select(_task.team_id).where(_task.name == param("name")))).limit(1))

_in_team = _task.team_id == param("team_id")
_earlier = tasks.alias("earlier")
_after = (
    select(func.group_concat(_earlier.c.name, " "))
    .join(task_links, _link.after_id == _earlier.c.id)
    .where(_link.task_id == _task.id)
    .scalar_subquery()
)
_shown = (
    select(
        tasks,
        _after.label("after"),
        runs.c.started_at,
        runs.c.ended_at,
        runs.c.exit_code,
        runs.c.output,
        runs.c.commit,
        runs.c.diffstat,
        runs.c.notes,
        runs.c.merged_at.label("merged"),
        peers.c.name.label("peer"),
    )
    .outerjoin(runs, runs.c.id == _task.run_id)
    .outerjoin(peers, peers.c.id == runs.c.peer_id)
)
TASKS = Query(_shown.where(_in_team).order_by(_task.id))
TASK_BY_NAME = Query(_shown.where(_in_team, _task.name == param("name")))
LAST_TASK_ID = Query(select(func.coalesce(func.max(_task.id), 0)))
COUNTS = Query(select(_task.status, func.count().label("tasks")).where(_in_team).group_by(_task.status))
RUNNERS = Query(select(_task.runner).where(_in_team, _task.runner.is_not(None)).distinct())
WITH_STATUS = Query(tasks.select().where(_in_team, _task.status == param("status")))
READY = Query(
    tasks.select()
    .where(_in_team, _task.status == "pending", _task.unmet == 0)
    .where(_task.resources.is_(None) | (func.instr(param("queued"), _task.resources) == 0))
    .order_by(_task.id)
    .limit(param("limit"))
)
_dependants = _task.id.in_(select(_link.task_id).where(_link.after_id == param("id")))
DEPENDANTS = Query(tasks.select().where(_dependants))
SATISFY = Query(tasks.update().where(_dependants).values(unmet=_task.unmet - 1))
FOLLOWED = Query(_shown.where(_task.id.in_(select(_link.after_id).where(_link.task_id == param("id")))))
HOSTS = Query(
    hosts.select().where(hosts.c.id.in_(select(runs.c.host_id).join(tasks, _task.id == runs.c.task_id).where(_in_team)))
)
BASES_IN_USE = Query(
    select(hosts.c.base)
    .outerjoin(teams, _team.host_id == hosts.c.id)
    .where(hosts.c.base.is_not(None), hosts.c.ended_at.is_(None) | (_team.status != "completed"))
)
ASKING = Query(tasks.select().where(_in_team, _task.request_id.is_not(None)).order_by(_task.id + 0))
