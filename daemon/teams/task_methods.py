"""Tasks."""

from ...storage import runs
from ..core.call import Call
from ..core.table import method
from ..runs import models as run_models
from ..runs import ownership
from ..sessions.actor import Actor
from ..sessions.directory import make_latent_peers
from . import tasks, transitions
from .lookup import find_task, task_in, team_by_name
from .models import AddTask, NameTask, Task, TaskDetail, task_view


@method("tasks.show", "repeatable", in_client=True)
def task(call: Call, params: NameTask) -> TaskDetail:
    """Return a task and its attempts."""
    make_latent_peers(call.tx)
    team, found = find_task(call.tx, Actor.of(call), params.id, params.team)
    attempts = [run_models.view(run) for run in call.db.all(runs.OF_TASK, id=found.id)]
    return TaskDetail(**dict(task_view(call.tx, found)), team=team.name, runs=attempts)


@method("tasks.add", "changes", in_client=True, stores_work=True)
def add_task(call: Call, params: AddTask) -> Task:
    """Add a task to a running team. A model's command lines wait for the person's approval."""
    tx, actor = call.tx, Actor.of(call)
    team = team_by_name(tx, actor, params.team)
    tasks.add(tx, actor, team, params)
    return task_view(tx, task_in(tx, team, params.id))


@method("tasks.cancel", "changes", in_client=True)
def cancel_task(call: Call, params: NameTask) -> Task:
    """Cancel one task and skip its dependants. A running task is `cancelled` once its processes are gone."""
    tx, actor = call.tx, Actor.of(call)
    team, task = find_task(tx, actor, params.id, params.team)
    ownership.require(tx, actor, team.host_id)
    transitions.cancel_task(tx, team, task, "cancelled by hand")
    return task_view(tx, task_in(tx, team, task.name))


@method("tasks.retry", "changes", in_client=True)
def retry_task(call: Call, params: NameTask) -> Task:
    """Run a task of a running team again, with the tasks that were skipped because of it."""
    tx, actor = call.tx, Actor.of(call)
    team, task = find_task(tx, actor, params.id, params.team)
    tasks.wake_host_for_change(tx, actor, team)
    tasks.retry(tx, team, task)
    return task_view(tx, task_in(tx, team, task.name))
