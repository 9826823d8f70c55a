"""Changes to a request. Each one that frees or asks for units ends in `dispatch`, in the same commit."""

from collections.abc import Callable
from typing import Any

from ...storage import resources as stored
from ...storage.database import Row
from ..core.transaction import Transaction
from ..core.wiring import Slot
from . import control, fairness
from .definitions import define
from .fairness import Ask, Link, Need
from .ledger import Ledger, describe
from .models import IDS, LIFECYCLE

LACKS_THREAD = Slot[Callable[[Transaction, Row], bool]]()
"""Asked of a task's request, which is granted only together with a thread."""
WHEN_CHANGED = Slot[list[Callable[[Transaction], None]]]()


def answered(request_id: int) -> tuple[str, int]:
    """Woken when a request changes state."""
    return ("request", request_id)


def change(tx: Transaction, request: Row, action: str, **columns: Any) -> Row:
    state = LIFECYCLE.after(request.state, action, IDS.show(request.id))
    return announce(tx, tx.db.update(stored.requests, request, state=state, changed_at=tx.now, **columns))


def announce(tx: Transaction, request: Row) -> Row:
    asked = request.asked
    tx.emit(f"resource_{request.state}", request.project, id=IDS.show(request.id), peer=request.peer, resources=asked)
    tx.wake(answered(request.id))
    for react in WHEN_CHANGED.of(tx.engine):
        react(tx)
    return request


def refuse(tx: Transaction, request: Row, code: str, reason: str) -> Row:
    return change(tx, request, "refuse", refusal_code=code, refusal=reason)


def dispatch(tx: Transaction, *changed: Row) -> None:
    """`changed` are grants that have just begun or ended, and that other requests may pass through."""
    ledger = Ledger(tx)
    for request in (*ledger.granted, *ledger.waiting) if changed else ():
        if any(_may_pass_through(request, grant) for grant in changed):
            _count_again(tx, ledger, request)
    waiting = [ask for request in ledger.waiting if (ask := _ask(tx, ledger, request))]
    if not waiting:
        return
    held = [
        Ask(grant.id, [Need(n.resource_id, n.units, 0) for n in ledger.needs[grant.id]]) for grant in ledger.granted
    ]
    plan = fairness.plan(held, waiting)
    by_id = {request.id: request for request in (*ledger.granted, *ledger.waiting)}
    for id in plan.granted:
        for need in ledger.needs[id]:
            _give_values(tx, by_id[id], need)
        change(tx, by_id[id], "grant")
    for cycle in plan.deadlocks:
        refuse(tx, by_id[cycle[0].waiter], "DEADLOCK", _spell_out(ledger, by_id, cycle))
    left = {by_id[ask.id].peer_id for ask in waiting if ask.id not in plan.granted}
    if own := [grant for id in plan.granted if not (grant := by_id[id]).is_command and grant.peer_id in left]:
        dispatch(tx, *own)


def _may_pass_through(request: Row, grant: Row) -> bool:
    if grant.is_command:
        return grant.id in request.within
    return request.peer_id == grant.peer_id


def _count_again(tx: Transaction, ledger: Ledger, request: Row) -> None:
    """What it needs beyond the grants now around it. It takes over the units of one that ended, or waits for them."""
    within, asked = request.within, request.asked
    held = [grant for grant in ledger.granted if grant.id in within] + ledger.own_grants(request.peer_id, request.tool)
    held = [grant for grant in held if grant.id < request.id]
    before = ledger.needs[request.id]
    for need in before:
        rest = ledger.beyond(held, need.resource_id, asked[need.name])
        tx.db.update(stored.needs, need, **({"units": rest["units"]} if request.state == "granted" else rest))
    ledger.needs[request.id] = tx.db.all(stored.NEEDS, id=request.id)
    for need in ledger.unapproved(request) if request.state == "waiting" else ():
        if not any(old.units for old in before if old.id == need.id):
            control.ask_controller(tx, request, need)


def _ask(tx: Transaction, ledger: Ledger, request: Row) -> Ask | None:
    """None for a request that takes no place in the queue: it can never fit, or its controller has not decided."""
    needs = []
    for need in ledger.needs[request.id]:
        capacity = define(tx, request, need).capacity
        if need.units > capacity:
            asked = request.asked[need.name]
            way = f"`roost resources set {need.name} --capacity {asked}` raises it."
            refuse(
                tx, request, "TOO_LARGE", f"{asked} units of {need.name} are more than its capacity, {capacity}. {way}"
            )
            return None
        needs.append(Need(need.resource_id, need.units, capacity))
    if ledger.unapproved(request) or (request.task_id and LACKS_THREAD.of(tx.engine)(tx, request)):
        return None
    within = {grant.id for grant in ledger.own_grants(request.peer_id, request.tool)}
    return Ask(request.id, needs, frozenset(within.union(request.within)))


def _give_values(tx: Transaction, request: Row, need: Row) -> None:
    pool = define(tx, request, need).values
    if not (pool and need.units):
        return
    held = tx.db.all(stored.HELD_NEEDS, resource_id=need.resource_id)
    # Its own come last, after any that it shares with a grant around it.
    taken = {value for other in held for value in other.values[-other.units :]}
    uses = tx.db.all(stored.POOL_USES, resource_id=need.resource_id)
    # This workspace's own first, then those that are nobody's, then the one that was left longest.
    rank = {use.value: use.turn for use in uses}
    rank |= {use.value: -use.turn for use in uses if use.workspace == request.workspace}
    chosen = sorted((value for value in pool if value not in taken), key=lambda value: rank.get(value, 0))[: need.units]
    for value in reversed(chosen):
        tx.db.run(stored.NOTE_USE, resource_id=need.resource_id, workspace=request.workspace, value=value)
    tx.db.update(stored.needs, need, values=need.values + chosen)


def _spell_out(ledger: Ledger, by_id: dict[int, Row], cycle: list[Link]) -> str:
    names = {need.resource_id: need.name for needs in ledger.needs.values() for need in needs}
    here = by_id[cycle[0].waiter].project
    steps = [f"waits for {names[link.resource]}, held by {describe(by_id[link.holder], here)}" for link in cycle]
    return (
        f"That would deadlock: this request {', which '.join(steps)}, which waits for this request. "
        "Ask for the resources together, as in `roost run A,B -- CMD`."
    )
