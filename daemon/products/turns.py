"""A product's turns: what they used, whether they got anywhere, and whether another follows."""

from typing import Annotated

from pydantic import AwareDatetime, Field, OnErrorOmit

from ...storage import goals, usage
from ...storage import products as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params
from ..goals import driving
from ..goals.models import IDS
from ..messaging import for_models, waking
from ..sessions.actor import Actor
from ..usage import methods as metering
from ..usage.methods import Amounts
from . import terminals


class ModelCall(Amounts):
    call: Annotated[str, Field(min_length=1, max_length=200)]
    at: Annotated[AwareDatetime | None, Field(description="It may be reported late, when another goal has begun.")] = (
        None
    )


class Reading(Params):
    """What the product has reported since the last reading."""

    calls: list[OnErrorOmit[ModelCall]] = []
    """One that makes no sense is passed over. Refusing it would refuse every later reading of that transcript too."""
    read_to: Annotated[int | None, Field(ge=0, lt=2**62, description="The offset of the next reading.")] = None
    interrupted: Annotated[bool, Field(description="The user stopped the turn.")] = False


def _latest(call: Call, peer: Row) -> tuple[Row, Row]:
    progress = call.db.get(stored.progress, peer.id)
    return progress, progress.turn_id and call.db.get(usage.turns, progress.turn_id)


def _goal(call: Call, peer: Row) -> Row:
    goal = call.db.one(goals.ACTIVE_OF, peer_id=peer.id)
    return goal if goal and not goal.host_id else None


def needs_reading(call: Call, peer: Row) -> bool:
    """In the middle of a turn: only to hold a budget, or to charge each goal its own share."""
    goal, turn = _goal(call, peer), _latest(call, peer)[1]
    return bool(goal and goal.token_budget) or (goal and goal.id) != (turn and turn.goal_id)


def charge(call: Call, peer: Row, reading: Reading, *, since: float) -> None:
    """Calls from before `since` are left out. A fork's transcript begins with a copy of its parent's."""
    latest = _latest(call, peer)[0].turn_id
    for used in reading.calls:
        if used.at and used.at.timestamp() < since:
            continue
        turn_id = (used.at and call.db.value(usage.TURN_AT, peer_id=peer.id, at=used.at.timestamp())) or latest
        amounts = used.model_dump(exclude={"at"})
        metering.report_usage(call, metering.Report(**amounts, turn=turn_id and metering.IDS.show(turn_id)))
    if reading.interrupted:
        interrupt(call, peer)


def interrupt(call: Call, peer: Row) -> None:
    if goal := _goal(call, peer):
        driving.pause_interrupted(call.tx, goal)


def user_spoke(call: Call, peer: Row) -> None:
    waking.begin_turn(call.tx, peer, None)
    call.db.update(stored.progress, call.db.get(stored.progress, peer.id), doubted_until=None)
    begin(call, peer)


def begin(call: Call, peer: Row) -> None:
    """A turn that was cut short, or whose goal has changed, is left open, and so counts for no breaker."""
    turn_id = metering.IDS.read(metering.begin_turn(call, Params()).id)
    progress = call.db.get(stored.progress, peer.id)
    call.db.update(stored.progress, progress, turn_id=turn_id, changed=None)


def _follow_goal(call: Call, peer: Row) -> None:
    turn, goal = _latest(call, peer)[1], _goal(call, peer)
    if (goal and goal.id) != (turn and turn.goal_id):
        begin(call, peer)


def note_tool_call(call: Call, peer: Row, *, wrote: bool) -> None:
    _follow_goal(call, peer)
    progress = call.db.get(stored.progress, peer.id)
    if progress.toolless or (wrote and not progress.changed):
        call.db.update(stored.progress, progress, changed=wrote or progress.changed, toolless=0)


def end(call: Call, peer: Row, *, limited: bool) -> None:
    _follow_goal(call, peer)
    progress, turn = _latest(call, peer)
    if turn:
        history = call.db.each(goals.HISTORY, id=turn.goal_id)
        has_saved = any(past.event == "checkpointed" and past.at >= turn.began_at for past in history)
        outcome = "limited" if limited else "changed" if progress.changed or has_saved else "unchanged"
        metering.end_turn(call, metering.EndTurn(id=metering.IDS.show(turn.id), outcome=outcome))


def goal_of_turn(call: Call, peer: Row) -> int | None:
    turn = _latest(call, peer)[1]
    return turn.goal_id if turn and turn.ended_at is None else None


def why_stopped(call: Call, goal_id: int | None) -> str:
    """For the user, who would otherwise see the agent just fall silent."""
    goal = goal_id and call.db.get(goals.goals, goal_id)
    if not (goal and goal.stop_reason):
        return ""
    return f"Roost: goal {IDS.show(goal.id)} is {goal.status}: {for_models.defuse(goal.stop_reason)}."


def following(call: Call, peer: Row, readers: list[str]) -> str | None:
    """The prompt for another turn, if mail or the agent's goal calls for one. That turn then begins."""
    if terminals.is_in_doubt(call.tx, call.db.get(stored.progress, peer.id)):
        return None
    goal = _goal(call, peer) if Actor.of(call).settings().agent.goal_auto_mode else None
    nudge = for_models.nudge_for(call.tx, peer, readers) if waking.is_automatic(call.tx, peer) else None
    if prompt := "\n".join(filter(None, [nudge, goal and driving.go_on(goal)])):
        begin(call, peer)
    return prompt or None
