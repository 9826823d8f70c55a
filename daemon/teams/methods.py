"""Teams and tasks."""

from ...peers.protocol import RoostError
from ...storage import runs
from ...storage import teams as stored
from ..core.call import Call
from ..core.table import Params, Wait, method
from ..notices import board
from ..runs import hosts, ownership
from ..runs import models as run_models
from ..runs.models import Run
from ..sessions.actor import Actor
from ..sessions.directory import make_latent_peers
from . import changes
from .models import IDS, TEAM_LIFECYCLE, Task, Team, TeamSummary, summary, task_view, view
from .naming import LISTED_TEAMS, NameTask, NameTeam, find, find_task


class AwaitTeam(NameTeam):
    wait: Wait = 0


class TaskDetail(Task):
    team: str
    runs: list[Run]


@method("teams.list", "reads", in_client=True)
def teams(call: Call, _: Params) -> list[TeamSummary]:
    """This project's latest 20 teams, newest first."""
    found = call.db.all(stored.LATEST, project_id=call.caller.project_id, limit=LISTED_TEAMS)
    return [summary(call.tx, team) for team in found]


@method("teams.status", "repeatable", in_client=True)
def team(call: Call, params: NameTeam) -> Team:
    """A team and its tasks."""
    make_latent_peers(call.tx)
    return view(call.tx, find(call, params))


@method("teams.wait", "repeatable")
def wait_for_team(call: Call, params: AwaitTeam) -> Team | None:
    """A team once nothing of it runs, or null if the wait is over first. Its failure then needs no notice."""
    team = find(call, params)
    if team.status == "cancelling" or (team.status == "running" and not (team.open and changes.is_idle(call.tx, team))):
        params.id = IDS.show(team.id)  # By the time it runs again, the name may mean another.
        if call.wait_for(hosts.ending(team.host_id), changes.idleness(team.id)):
            hosts.lend_thread(call.tx, Actor.of(call), call.db.require(runs.hosts, team.host_id))
        return None
    if team.status == "failed":
        board.withdraw(call.tx, changes.notice_about(team))
    return view(call.tx, team)


@method("teams.cancel", "changes")
def cancel_team(call: Call, params: NameTeam) -> TeamSummary:
    """End a team's process trees and start no more. It is `cancelling` until they are gone."""
    if (
        not (params.name or params.id)
        and len(running := call.db.all(stored.RUNNING, project_id=call.caller.project_id)) > 1
    ):
        raise RoostError("INVALID_PARAMS", f"Say which team to cancel: {', '.join(team.name for team in running)}.")
    team = find(call, params)
    ownership.require(call.tx, Actor.of(call), team.host_id)
    if TEAM_LIFECYCLE.allows(team.status, "cancel"):
        team = changes.change_team(call.tx, team, "cancel")
        hosts.stop_host(call.tx, call.db.one(runs.HOST_BY_ID, id=team.host_id))
    return summary(call.tx, team)


@method("tasks.show", "repeatable", in_client=True)
def task(call: Call, params: NameTask) -> TaskDetail:
    """A task and its attempts."""
    make_latent_peers(call.tx)
    team, found = find_task(call, params.id, params.team)
    attempts = [run_models.view(run) for run in call.db.all(runs.OF_TASK, id=found.id)]
    return TaskDetail(**dict(task_view(call.tx, found)), team=team.name, runs=attempts)
