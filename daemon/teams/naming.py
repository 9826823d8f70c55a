"""Which team or task a request means."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import teams as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params
from ..text.explain import quoted, suggestion
from .models import IDS

LISTED_TEAMS = 20

TeamName = Annotated[str | None, Field(description="Without it, the latest that is running, or else the latest.")]


class NameTeam(Params):
    name: TeamName = None
    id: Annotated[str | None, Field(description="Instead of the name.")] = None


class NameTask(Params):
    id: str
    team: Annotated[str | None, Field(description="Without it, the latest team that has such a task.")] = None


def find(call: Call, named: NameTeam) -> Row:
    if not named.id:
        return by_name(call, named.name)
    team = call.db.one(stored.BY_ID, id=IDS.read(named.id))
    if not team or team.project_id != call.caller.project_id:
        raise IDS.unknown(named.id)
    return team


def by_name(call: Call, name: str | None) -> Row:
    here = {"project_id": call.caller.project_id}
    queries = [stored.BY_NAME] if name else [stored.RUNNING, stored.LATEST]
    if team := next(filter(None, (call.db.one(query, name=name, limit=1, **here) for query in queries)), None):
        return team
    if not name:
        raise RoostError("NOT_FOUND", "This project has no team yet. Start one with `roost team run FILE`.")
    hint = suggestion(name, (team.name for team in call.db.all(stored.LATEST, limit=LISTED_TEAMS, **here)))
    raise RoostError("NOT_FOUND", f"There is no team {quoted(name)} here.{hint or ' `roost team` lists them.'}")


def find_task(call: Call, id: str, team_name: str | None) -> tuple[Row, Row]:
    latest = not team_name and call.db.one(stored.WITH_TASK, project_id=call.caller.project_id, name=id)
    team = latest or by_name(call, team_name)
    if not (latest or team_name) and call.db.one(stored.BY_NAME, project_id=team.project_id, name=id):
        raise RoostError("NOT_FOUND", f"{id} is a team. `roost tasks list {id}` shows its tasks.")
    return team, task_in(call, team, id)


def task_in(call: Call, team: Row, id: str) -> Row:
    if found := call.db.one(stored.TASK_BY_NAME, team_id=team.id, name=id):
        return found
    hint = suggestion(id, (task.name for task in call.db.each(stored.TASKS, team_id=team.id)))
    raise RoostError("NOT_FOUND", f"Team {team.name} has no task {quoted(id)}.{hint}")
