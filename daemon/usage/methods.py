"""Turns and usage."""

from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import goals, runs
from ...storage import usage as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, Seconds, method
from ..core.values import Ids
from ..goals import driving, limits
from ..goals import models as goal_models
from ..goals.models import Goal
from ..runs import budgets, hosts
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry, acting_id

IDS = Ids("turn", "`turns.begin` gives one.", initial="u")


class Turn(Result):
    id: str
    goal: Annotated[Goal | None, Field(description="The goal that it is charged to, as that now stands.")]


class EndTurn(Params):
    id: str
    outcome: Annotated[
        Literal["changed", "unchanged", "failed", "limited"],
        Field(description="`failed` if every tool call failed; `limited` if the provider's usage limit stopped it."),
    ]
    reset_in: Annotated[Seconds, Field(description="With `limited`: seconds until the limit is reset.")] = 3600


class Amounts(Params):
    tokens: Annotated[int, Field(ge=0, le=10**12)]
    cost_usd: Annotated[float | None, Field(ge=0, le=10**9, allow_inf_nan=False)] = None


class Reserve(Amounts):
    call: Annotated[str, Field(min_length=1, max_length=200, description="Report the call with the same id.")]


class Report(Amounts):
    call: Annotated[str | None, Field(max_length=200, description="The model call's id. It is counted once.")] = None
    turn: Annotated[str | None, Field(description="Without it, the caller's run, or else its active goal.")] = None


class Charge(Result):
    counted: Annotated[bool, Field(description="False if this call was reported before.")]
    goal: Goal | None


def goal_in_hand(call: Call) -> int | None:
    """Work that a goal's command has delegated is that goal's too."""
    around = Ancestry.of_run(call.db, call.caller.run_id).runs
    if goal_id := next((each.goal_id for each in around if each.goal_id), None):
        return goal_id
    own = call.db.value(goals.ACTIVE_OF, peer_id=Actor.of(call).peer().id)
    if own or not (around and around[0].parent_id):
        return own
    return call.db.value(
        goals.ACTIVE_OF, peer_id=acting_id(call.db, Ancestry.of_run(call.db, around[0].id).ordered_run)
    )


def _shown(call: Call, goal_id: int | None) -> Goal | None:
    return goal_models.view(call.db, call.db.one(goals.BY_ID, id=goal_id)) if goal_id else None


def _own_turn(call: Call, id: str) -> Row:
    turn = call.db.get(stored.turns, IDS.read(id))
    if not turn:
        raise IDS.unknown(id)
    if turn.peer_id != Actor.of(call).peer().id:
        raise RoostError("NOT_OWNER", f"{id} is another peer's turn.")
    return turn


@method("turns.begin", "changes", in_client=True)
def begin_turn(call: Call, _: Params) -> Turn:
    """Start a turn of the acting peer's. Its usage is the goal's that the peer has now, whenever it is reported."""
    goal_id = goal_in_hand(call)
    id = call.db.insert(stored.turns, peer_id=Actor.of(call).peer().id, goal_id=goal_id, began_at=call.tx.now)
    return Turn(id=IDS.show(id), goal=_shown(call, goal_id))


@method("turns.end", "changes", in_client=True)
def end_turn(call: Call, params: EndTurn) -> Turn:
    """End a turn, which completes nothing. Three in a row that change nothing or only fail pause the goal."""
    turn = _own_turn(call, params.id)
    goal = turn.goal_id and call.db.one(goals.BY_ID, id=turn.goal_id)
    if turn.ended_at is None and goal and (goal.status, goal.owner_id) == ("active", turn.peer_id):
        if params.outcome == "limited":
            driving.wait_for_reset(call.tx, goal, call.tx.now + params.reset_in)
        else:
            driving.count_turn(call.tx, goal, made_progress=params.outcome == "changed")
    if turn.ended_at is None and params.outcome == "limited":
        _hold_work(call, call.tx.now + params.reset_in)
    call.db.update(stored.turns, turn, ended_at=turn.ended_at or call.tx.now)
    return Turn(id=params.id, goal=_shown(call, turn.goal_id))


def _host_of(call: Call, run_id: int | None) -> Row:
    return run_id and call.db.one(runs.HOST_OF_RUN, id=run_id)


def _hold_work(call: Call, until: float) -> None:
    """The run that met a provider's limit counts for nothing, and its work starts no other before the reset."""
    # In a conversation it is the person who decides when to try again.
    if (host := _host_of(call, call.caller.run_id)) and host.kind != "conversation":
        hosts.hold(call.tx, host, until)
        hosts.stop_run(call.tx, call.db.get(runs.runs, call.caller.run_id or 0), host.project)


@method("usage.reserve", "changes", in_client=True)
def reserve_usage(call: Call, params: Reserve) -> None:
    """Before a model call in a team: set aside one request and this much, until the call is reported."""
    run_id, host = call.caller.run_id, _host_of(call, call.caller.run_id)
    needed = budgets.Amount.for_call(params.tokens, params.cost_usd)
    if run_id and host and (lack := budgets.Budget.of_run(call.tx, run_id).exceeded_by(needed)):
        raise RoostError("BUDGET_EXHAUSTED", f"The team's budget has no room for this call: {lack.text}.")
    reserve(call, host, params)


def reserve(call: Call, host: Row, params: Reserve) -> None:
    peer = Actor.of(call).peer()
    whose = {"project_id": peer.project_id, "peer_id": peer.id, "call": params.call}
    if call.db.one(stored.BY_CALL, **whose):
        raise RoostError("KEY_CONFLICT", f"The call {params.call!r} is already reserved or reported.")
    used = {"tokens": params.tokens, "cost_usd": params.cost_usd, "run_id": call.caller.run_id}
    call.db.insert(stored.usage, goal_id=goal_in_hand(call), at=call.tx.now, reserved=True, **whose, **used)
    if host and call.caller.run_id:
        budgets.Budget.of_run(call.tx, call.caller.run_id).spend(budgets.Amount(1, params.tokens, params.cost_usd or 0))


@method("usage.report", "changes", in_client=True)
def report_usage(call: Call, params: Report) -> Charge:
    """Report what one model call used. A goal that has spent its budget becomes `budget_limited`."""
    counted, goal_id = report(call, params)
    return Charge(counted=counted, goal=_shown(call, goal_id))


def report(call: Call, params: Report) -> tuple[bool, int | None]:
    """Whether it was counted, and the goal that it is charged to."""
    peer = Actor.of(call).peer()
    whose = {"project_id": peer.project_id, "peer_id": peer.id, "call": params.call}
    earlier = params.call and call.db.one(stored.BY_CALL, **whose)
    if earlier and not earlier.reserved:
        return False, earlier.goal_id
    goal_id = (
        _own_turn(call, params.turn).goal_id if params.turn else earlier.goal_id if earlier else goal_in_hand(call)
    )
    used = {"tokens": params.tokens, "cost_usd": params.cost_usd}
    if earlier:
        call.db.update(stored.usage, earlier, goal_id=goal_id, reserved=None, **used)
    else:
        call.db.insert(stored.usage, goal_id=goal_id, run_id=call.caller.run_id, at=call.tx.now, **whose, **used)
    run_id = earlier.run_id if earlier else call.caller.run_id
    budget = budgets.Budget.of_run(call.tx, run_id) if run_id and _host_of(call, run_id) else None
    if budget:
        tokens, cost = (earlier.tokens, earlier.cost_usd or 0) if earlier else (0, 0)
        budget.spend(budgets.Amount(int(not earlier), params.tokens - tokens, (params.cost_usd or 0) - cost))
    call.tx.emit("usage_reported", peer.project, peer=peer.name, goal=goal_id and goal_models.IDS.show(goal_id), **used)
    for id in filter(None, {goal_id, *(budget.goal_ids if budget else ())}):
        limits.charge_usage(call.tx, id, params.tokens, params.cost_usd)
    return True, goal_id
