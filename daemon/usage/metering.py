"""Recording what model calls use, and charging that to goals and to the budgets of teams."""

from typing import NamedTuple

from ...peers.protocol import RoostError
from ...storage import usage as stored
from ...storage.sessions import PeerRecord
from ...storage.usage import UsageRecord
from ..core.transaction import Transaction
from ..goals import limits
from ..goals.models import IDS as GOAL_IDS
from ..runs.budgets import Amount, Budget
from ..sessions.actor import Actor
from . import turns
from .models import Amounts, Report, Reserve


class Reported(NamedTuple):
    counted: bool
    """False if the call was reported before."""
    goal_id: int | None
    """The goal that the call is charged to."""


def _budget_of(tx: Transaction, run_id: int | None) -> Budget | None:
    return Budget.of_run(tx, run_id) if run_id else None


def _find_call(tx: Transaction, peer: PeerRecord, call_id: str | None) -> UsageRecord | None:
    """The reservation or the report that a peer has already made for a model call."""
    return tx.db.one(stored.BY_CALL, project_id=peer.project_id, peer_id=peer.id, call=call_id) if call_id else None


def require_room(tx: Transaction, actor: Actor, estimate: Amounts) -> None:
    """Raise `BUDGET_EXHAUSTED` if the actor works under a budget that has no room for one more such call."""
    budget = _budget_of(tx, actor.caller.run_id)
    if budget and (exceeded := budget.exceeded_by(Amount.for_call(estimate.tokens, estimate.cost_usd))):
        raise RoostError("BUDGET_EXHAUSTED", f"The team's budget has no room for this call: {exceeded.text}.")


def reserve(tx: Transaction, actor: Actor, estimate: Reserve) -> None:
    """Count an estimate of a model call against the actor's budgets, until the call is reported."""
    if _find_call(tx, actor.peer(), estimate.call):
        raise RoostError("KEY_CONFLICT", f"The call {estimate.call!r} is already reserved or reported.")
    _add_call(tx, actor, estimate.call, estimate, turns.current_goal_id(tx, actor), reserved=True)
    if budget := _budget_of(tx, actor.caller.run_id):
        budget.spend(Amount(1, estimate.tokens, estimate.cost_usd or 0))


def report(tx: Transaction, actor: Actor, used: Report) -> Reported:
    """Record what a model call used, in place of any estimate, and charge its goals and budgets."""
    peer = actor.peer()
    earlier = _find_call(tx, peer, used.call)
    if earlier and not earlier.reserved:
        return Reported(counted=False, goal_id=earlier.goal_id)
    if used.turn:
        goal_id = turns.find_own(tx, actor, used.turn).goal_id
    else:
        goal_id = earlier.goal_id if earlier else turns.current_goal_id(tx, actor)

    if earlier:
        tx.db.update(stored.usage, earlier, goal_id=goal_id, reserved=None, tokens=used.tokens, cost_usd=used.cost_usd)
    else:
        _add_call(tx, actor, used.call, used, goal_id, reserved=False)
    budget = _budget_of(tx, earlier.run_id if earlier else actor.caller.run_id)
    if budget and earlier:
        # The request and its estimate are already counted, so only the difference is left.
        budget.spend(Amount(0, used.tokens - earlier.tokens, (used.cost_usd or 0) - (earlier.cost_usd or 0)))
    elif budget:
        budget.spend(Amount(1, used.tokens, used.cost_usd or 0))
    goal = GOAL_IDS.show(goal_id) if goal_id else None
    tx.emit("usage_reported", peer.project, peer=peer.name, goal=goal, tokens=used.tokens, cost_usd=used.cost_usd)
    for id in filter(None, {goal_id, *(budget.goal_ids if budget else ())}):
        limits.charge_usage(tx, id, used.tokens, used.cost_usd)
    return Reported(counted=True, goal_id=goal_id)


def _add_call(
    tx: Transaction, actor: Actor, call_id: str | None, used: Amounts, goal_id: int | None, *, reserved: bool
) -> None:
    peer = actor.peer()
    tx.db.insert(
        stored.usage,
        project_id=peer.project_id,
        peer_id=peer.id,
        call=call_id,
        goal_id=goal_id,
        run_id=actor.caller.run_id,
        at=tx.now,
        tokens=used.tokens,
        cost_usd=used.cost_usd,
        reserved=True if reserved else None,
    )
