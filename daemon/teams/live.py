"""Changing a team while it runs."""

import subprocess

from ...peers.protocol import RoostError
from ...storage import runs
from ...storage import teams as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import method
from ..core.transaction import Transaction
from ..notices import board
from ..runs import hosts, launching, ownership
from ..runs.losses import END_TREES
from ..sessions.actor import Actor
from ..sessions.run_markers import host_marker
from . import changes, plan
from .models import Task, TeamSummary, summary, task_view
from .naming import NameTask, NameTeam, TeamName, by_name, find, find_task, task_in
from .task_rows import STOPPED, lines_of, retry, task_row


class AddTask(plan.TaskPlan):
    team: TeamName = None


def _working_host(call: Call, team: Row) -> Row:
    ownership.require(call.tx, Actor.of(call), team.host_id)
    if team.status != "running":
        raise RoostError(
            "INVALID_STATE", f"Team {team.name} is {team.status}. `roost team create` makes one that stays."
        )
    call.tx.wake(hosts.changes(team.host_id))
    return call.db.one(runs.HOST_BY_ID, id=team.host_id)


@method("tasks.add", "changes", in_client=True)
def add_task(call: Call, params: AddTask) -> Task:
    """Add a task to a running team. A model's command lines wait for the person's approval."""
    team = by_name(call, params.team)
    host = _working_host(call, team)
    if call.db.one(stored.TASK_BY_NAME, team_id=team.id, name=params.id):
        raise RoostError("NAME_IN_USE", f"Team {team.name} already has a task {params.id}.")
    followed = [task_in(call, team, id) for id in set(params.after)]
    row = task_row(call, host, team.id, params)
    proposal = launching.proposal(call.tx, Actor.of(call), host, lines_of(call, row), agents=bool(params.prompt))
    unmet = sum(each.status != "completed" for each in followed) + bool(proposal)
    id = call.db.insert(stored.tasks, **row | {"unmet": unmet})
    call.db.insert_many(stored.task_links, [{"after_id": each.id, "task_id": id} for each in followed])
    call.tx.emit("task_added", team.project, team=team.name, team_id=summary(call.tx, team).id, id=params.id)
    if proposal:
        board.post(call.tx, team.project_id, "task_proposed", f"task:{id}", proposal)
    for each in followed:
        if each.status in STOPPED:
            changes.skip_dependants(call.tx, team, each, "did not complete")
    return task_view(call.tx, task_in(call, team, params.id))


def decide_task(tx: Transaction, task_id: int, approved: bool) -> None:
    task = tx.db.get(stored.tasks, task_id)
    team = tx.db.one(stored.BY_ID, id=task.team_id)
    tx.wake(hosts.changes(team.host_id))
    if approved:
        tx.db.update(stored.tasks, task, unmet=task.unmet - 1)
    else:
        changes.cancel_task(tx, team, task, "the person refused it")


@method("tasks.cancel", "changes", in_client=True)
def cancel_task(call: Call, params: NameTask) -> Task:
    """Cancel one task and skip its dependants. One that runs is `cancelled` once its processes are gone."""
    team, task = find_task(call, params.id, params.team)
    ownership.require(call.tx, Actor.of(call), team.host_id)
    changes.cancel_task(call.tx, team, task, "cancelled by hand")
    return task_view(call.tx, task_in(call, team, task.name))


@method("tasks.retry", "changes", in_client=True)
def retry_task(call: Call, params: NameTask) -> Task:
    """In a running team: run a task again, and what was skipped because of it."""
    team, task = find_task(call, params.id, params.team)
    _working_host(call, team)
    retry(call, team, task)
    return task_view(call.tx, task_in(call, team, task.name))


def _end_leftovers(*markers: str) -> None:
    for marker in markers:
        subprocess.run([*END_TREES, marker], stdin=subprocess.DEVNULL, check=True)


@method("teams.shutdown", "changes")
def shut_down(call: Call, params: NameTeam) -> TeamSummary:
    """End a team, and the servers that its tasks left. Tasks that have not ended are cancelled."""
    team = find(call, params)
    ownership.require(call.tx, Actor.of(call), team.host_id)
    host = call.db.one(runs.HOST_BY_ID, id=team.host_id)
    is_busy = team.status == "running" and not changes.is_idle(call.tx, team)
    # A host that is stopped ends its own.
    earlier = [each for each in call.db.all(stored.HOSTS, team_id=team.id) if not (is_busy and each.id == host.id)]
    call.tx.off_loop(_end_leftovers, *map(host_marker, earlier), key=team.id)
    if is_busy or team.status == "interrupted":
        changes.change_team(call.tx, team, "cancel")
        hosts.stop_host(call.tx, host)
    elif team.status == "running":
        hosts.end_host(call.tx, host)
    return summary(call.tx, call.db.one(stored.BY_ID, id=team.id))
