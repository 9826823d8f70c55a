"""The shared resources that a task needs.

A task queues for them like any other client, and uses no thread (a slot for one run) while it waits. They are granted
only when a thread is free too.
"""

from ...peers.protocol import GRANTS_VARIABLE
from ...storage import resources as stored
from ...storage import runs, teams
from ...storage.resources import ResourceRequestRecord
from ...storage.runs import HostRecord
from ...storage.teams import TaskRecord
from ..config.resolver import RESOLVER
from ..core.transaction import Transaction
from ..resources import holders, views
from ..runs import budgets
from ..runs.limits import free_threads, is_held, limits_of


def _requests_of(tx: Transaction, host: HostRecord) -> list[ResourceRequestRecord]:
    """The waiting and granted requests of a host's tasks."""
    of_tasks = (request for request in tx.db.all(stored.LIVE) if request.task_id)
    return [request for request in of_tasks if request.process and request.process.startswith(f"{host.process}/")]


def variables(tx: Transaction, host: HostRecord, task: TaskRecord) -> dict[str, str]:
    """The environment variables that tell a task of its grant, and of the grants around its team."""
    grant = next(request for request in _requests_of(tx, host) if request.task_id == task.id)
    enclosing = [views.marker(tx.db.require(stored.requests, id)) for id in grant.within]
    return views.variables(tx, grant) | {GRANTS_VARIABLE: " ".join([*enclosing, views.marker(grant)])}


def give_up(tx: Transaction, host: HostRecord, task_id: int | None = None) -> None:
    """Release or cancel the request of one task, or with no `task_id` those of all the host's tasks."""
    holders.end_all(tx, [request for request in _requests_of(tx, host) if task_id in (None, request.task_id)])


def lacks_thread(tx: Transaction, request: ResourceRequestRecord) -> bool:
    """Whether the task that made a request could not start now, so that a grant would only lie unused."""
    team = tx.db.require(teams.teams, tx.db.require(teams.tasks, request.task_id).team_id)
    host = tx.db.require(runs.hosts, team.host_id)
    running = len(tx.db.all(runs.UNFINISHED, host_id=host.id))
    is_stopped = (
        host.state != "working"
        or is_held(tx, host)
        or not RESOLVER.of(tx.engine).resolve_kept(host).in_force
        or not budgets.Budget.of_host(tx, host).has_room_for(budgets.ONE_CALL)
    )
    return is_stopped or running >= team.threads or not free_threads(tx.db, host, limits_of(tx, host))
