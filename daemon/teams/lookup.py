"""Finding the team or the task that a request names, in the actor's project."""

from ...peers.protocol import RoostError
from ...storage import teams as stored
from ...storage.teams import TaskWithRun, TeamRecord
from ..core.transaction import Transaction
from ..sessions.actor import Actor
from ..text.explain import quoted, suggestion
from .models import IDS, NameTeam

LISTED_TEAMS = 20


def find_team(tx: Transaction, actor: Actor, named: NameTeam) -> TeamRecord:
    """The team with the given id, or else the one that `team_by_name` finds."""
    if not named.id:
        return team_by_name(tx, actor, named.name)
    team = tx.db.get(stored.teams, IDS.read(named.id))
    if not team or team.project_id != actor.project_id:
        raise IDS.unknown(named.id)
    return team


def team_by_name(tx: Transaction, actor: Actor, name: str | None) -> TeamRecord:
    """The latest team of that name. With no name, the latest that is running, or else the latest of all."""
    db, project_id = tx.db, actor.project_id
    if not name:
        latest = db.one(stored.RUNNING, project_id=project_id) or db.one(stored.LATEST, project_id=project_id, limit=1)
        if not latest:
            raise RoostError("NOT_FOUND", "This project has no team yet. Start one with `roost team run FILE`.")
        return latest
    if team := db.one(stored.BY_NAME, project_id=project_id, name=name):
        return team
    hint = suggestion(name, (team.name for team in db.all(stored.LATEST, project_id=project_id, limit=LISTED_TEAMS)))
    raise RoostError("NOT_FOUND", f"There is no team {quoted(name)} here.{hint or ' `roost team` lists them.'}")


def find_task(tx: Transaction, actor: Actor, id: str, team_name: str | None) -> tuple[TeamRecord, TaskWithRun]:
    """A task and its team. With no team's name, the team is the latest that has such a task."""
    if team_name:
        team = team_by_name(tx, actor, team_name)
    elif not (team := tx.db.one(stored.WITH_TASK, project_id=actor.project_id, name=id)):
        if tx.db.one(stored.BY_NAME, project_id=actor.project_id, name=id):
            raise RoostError("NOT_FOUND", f"{id} is a team. `roost tasks list {id}` shows its tasks.")
        team = team_by_name(tx, actor, None)
    return team, task_in(tx, team, id)


def task_in(tx: Transaction, team: TeamRecord, id: str) -> TaskWithRun:
    """The task of a team that has this id. An unknown id is refused, with the nearest known one."""
    if task := tx.db.one(stored.TASK_BY_NAME, team_id=team.id, name=id):
        return task
    hint = suggestion(id, (task.name for task in tx.db.each(stored.TASKS, team_id=team.id)))
    raise RoostError("NOT_FOUND", f"Team {team.name} has no task {quoted(id)}.{hint}")
