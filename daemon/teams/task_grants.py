"""A task's resources. It queues for them like anyone, holds no thread meanwhile, and gets both together."""

from ...peers.protocol import GRANTS_VARIABLE
from ...storage import resources as stored
from ...storage import runs, teams
from ...storage.database import Row
from ..config.resolver import RESOLVER
from ..core.transaction import Transaction
from ..resources import holders, requests, views
from ..runs import budgets
from ..runs.limits import free_threads, is_held, limits_of
from ..sessions.actor import Actor


def of_host(tx: Transaction, host: Row) -> list[Row]:
    return [each for each in tx.db.all(stored.LIVE) if each.task_id and each.process.startswith(f"{host.process}/")]


def ask(tx: Transaction, actor: Actor, host: Row, task: Row) -> Row:
    return requests.join_for_task(tx, actor, host, task)


def variables(tx: Transaction, host: Row, task: Row) -> dict[str, str]:
    grant = next(each for each in of_host(tx, host) if each.task_id == task.id)
    lent = [views.marker(tx.db.get(stored.requests, id)) for id in grant.within]
    return views.variables(tx, grant) | {GRANTS_VARIABLE: " ".join([*lent, views.marker(grant)])}


def give_up(tx: Transaction, host: Row, task_id: int | None = None) -> None:
    """One task's, or all."""
    holders.end_all(tx, [each for each in of_host(tx, host) if task_id in (None, each.task_id)])


def lacks_thread(tx: Transaction, request: Row) -> bool:
    team = tx.db.get(teams.teams, tx.db.get(teams.tasks, request.task_id).team_id)
    host = tx.db.one(runs.HOST_BY_ID, id=team.host_id)
    running = len(tx.db.all(runs.UNFINISHED, host_id=host.id))
    is_stopped = (
        host.state != "working"
        or is_held(tx, host)
        or not RESOLVER.of(tx.engine).resolve_kept(host).in_force
        or bool(budgets.Budget.of_host(tx, host).shortfall())
    )
    return is_stopped or running >= team.threads or not free_threads(tx.db, host, limits_of(tx, host))
