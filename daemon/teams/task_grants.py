"""A task's resources. It queues for them like anyone, holds no thread meanwhile, and gets both together."""

from ...peers.protocol import GRANTS_VARIABLE
from ...storage import resources as stored
from ...storage import runs, teams
from ...storage.database import Row
from ..config.resolver import RESOLVER
from ..core.call import Call
from ..core.transaction import Transaction
from ..resources import dispatch, ledger, requests
from ..runs import budgets
from ..runs.limits import free_threads, is_held, limits_of


def of_host(tx: Transaction, host: Row) -> list[Row]:
    return [each for each in tx.db.all(stored.LIVE) if each.task_id and each.process.startswith(f"{host.process}/")]


def ask(call: Call, host: Row, task: Row) -> Row:
    before, within = ledger.Ledger(call.tx), host.within
    id = call.db.insert(
        stored.requests,
        peer_id=host.peer_id,
        workspace=host.workspace,
        overrides=host.overrides,
        state="waiting",
        is_command=True,
        # Not the host's own name, or each of its tasks would pass through the grants of the others.
        process=f"{host.process}/{task.id}",
        task_id=task.id,
        asked=task.resources,
        within=within,
        purpose=task.command[:1000],
        created_at=call.tx.now,
        changed_at=call.tx.now,
    )
    request = dispatch.announce(call.tx, call.db.one(stored.REQUEST_BY_ID, id=id))
    lent = [grant for grant in before.granted if grant.id in within] + before.own_grants(host.peer_id)
    requests.write_needs(call, before, request, lent, task.resources)
    dispatch.dispatch(call.tx)
    return call.db.one(stored.REQUEST_BY_ID, id=id)


def variables(tx: Transaction, host: Row, task: Row) -> dict[str, str]:
    grant = next(each for each in of_host(tx, host) if each.task_id == task.id)
    lent = [ledger.marker(tx.db.get(stored.requests, id)) for id in grant.within]
    return ledger.view(tx, grant, host.project).env | {GRANTS_VARIABLE: " ".join([*lent, ledger.marker(grant)])}


def give_up(tx: Transaction, host: Row, task_id: int | None = None) -> None:
    """One task's, or all."""
    own = [each for each in of_host(tx, host) if task_id in (None, each.task_id)]
    for request in own:
        dispatch.change(tx, request, "release" if request.state == "granted" else "cancel")
    if own:
        dispatch.dispatch(tx, *own)


def lacks_thread(tx: Transaction, request: Row) -> bool:
    team = tx.db.get(teams.teams, tx.db.get(teams.tasks, request.task_id).team_id)
    host = tx.db.one(runs.HOST_BY_ID, id=team.host_id)
    running = len(tx.db.all(runs.UNFINISHED, host_id=host.id))
    is_stopped = (
        host.state != "working"
        or is_held(tx, host)
        or not RESOLVER.of(tx.engine).resolve_kept(host).in_force
        or bool(budgets.shortfall(tx, host))
    )
    return is_stopped or running >= team.threads or not free_threads(tx.db, host, limits_of(tx, host))
