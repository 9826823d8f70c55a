"""The rows for goals, teams and runs."""

from ...storage import goals, runs, sessions, teams
from ...storage import overview as stored
from ...storage.database import Row
from ..core.call import Call
from ..goals import models as goal_models
from ..runs import logs
from ..runs.models import IDS as RUN_IDS
from ..teams import models as team_models
from .models import TEXT_CHARACTERS, GoalRow, RunRow, TaskRow, TeamRow
from .waits import Waits

PAGE_TASKS = 100
_FOLDED_TASKS = {"running": 64, "failed": 5, "pending": 3}


def _run_id(id: int | None) -> str | None:
    return RUN_IDS.show(id) if id else None


def goal_row(call: Call, waits: Waits, found: Row) -> GoalRow:
    goal = call.db.one(goals.BY_ID, id=found.id)
    shown = goal_models.view(call.db, goal)
    run = call.db.one(stored.LAST_RUN_OF_GOAL, id=goal.id)
    return GoalRow(
        **{**dict(shown), "objective": goal.objective[:TEXT_CHARACTERS]},
        project=goal.project,
        place=found.place,
        run=_run_id(run and run.id),
        waits=waits.of_goal(goal, shown),
    )


def _tasks(call: Call, team: Row, skip: int | None) -> list[Row]:
    if skip is not None:
        return call.db.all(stored.TASK_PAGE, team_id=team.id, skip=skip, limit=PAGE_TASKS)
    return [
        task
        for status, most in _FOLDED_TASKS.items()
        for task in call.db.all(stored.TASKS_WITH_STATUS, team_id=team.id, status=status, limit=most)
    ]


def team_row(call: Call, waits: Waits, id: int, pages: dict[str, int]) -> TeamRow:
    team = call.db.one(teams.BY_ID, id=id)
    host, counts = call.db.one(runs.HOST_BY_ID, id=team.host_id), team_models.counts(call.tx, team)
    wait, shown_id = waits.of_team(team, host, counts), team_models.IDS.show(id)
    tasks = [
        TaskRow(
            id=task.name,
            status=task.status,
            command=task.command[:TEXT_CHARACTERS],
            runner=task.runner,
            attempts=task.attempts,
            reason=task.reason,
            run=_run_id(task.run_id),
            waits=waits.of_task(task, wait),
        )
        for task in _tasks(call, team, pages.get(shown_id))
    ]
    return TeamRow(
        project=team.project,
        id=shown_id,
        name=team.name,
        status=team.status,
        lead=team.lead,
        parent=_run_id(host.parent_run_id),
        threads=team.threads,
        counts=counts,
        tasks=tasks,
        waits=wait,
    )


def run_rows(call: Call, waits: Waits, project_id: int | None) -> list[RunRow]:
    """The limit on the machine's threads bounds them."""
    return [
        RunRow(
            project=host.project,
            id=RUN_IDS.show(run.id),
            kind=host.kind,
            peer=call.db.get(sessions.peers, run.peer_id).name if run.peer_id else host.peer,
            runner=run.runner,
            parent=_run_id(run.parent_id),
            last_line="".join(logs.tail(call.tx.engine.home, run.id).rstrip().splitlines()[-1:])[:TEXT_CHARACTERS],
            waits=waits.of_run(run),
        )
        for host in call.db.all(runs.LIVE_HOSTS)
        if project_id in (None, host.project_id)
        for run in call.db.all(runs.WITH_SUB_AGENTS, host_id=host.id)
    ]
