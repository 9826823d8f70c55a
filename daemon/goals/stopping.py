"""Stopping and resuming goals."""

from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage import sessions, teams
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Seconds, method
from ..core.transaction import Transaction
from ..sessions.actor import Actor
from ..text.explain import quoted
from . import limits, naming, queue
from .models import FINISHED, IDS, STOPPED, Checkpoint, Goal, NameGoal, Words, exhaustion, view

_BY_THE_PERSON = "the person paused it"
_BY_A_REPAIR = "it was restored from a backup, and may have been worked on since"


class SaveCheckpoint(NameGoal, Checkpoint):
    pass


class Block(NameGoal):
    stop_reason: Words
    resume_when: Annotated[Words | None, Field(description="In words.")] = None
    checkpoint: Checkpoint | None = None


class Defer(Block):
    resume_at: Annotated[AwareDatetime | None, Field(description="ISO 8601, with a zone.")] = None
    resume_in: Seconds | None = None
    resume_on_message: Annotated[bool, Field(description="When its owner is sent one.")] = False
    resume_after_goal: Annotated[str | None, Field(description="When that goal ends, however.")] = None
    resume_after_team: Annotated[str | None, Field(description="When that team ends, however.")] = None


class Recover(Params):
    id: str


def pause_restored(tx: Transaction) -> None:
    """At the first start after a repair, before anything can take or wake a goal."""
    if tx.db.is_restored:
        for goal in tx.db.all(stored.STARTABLE):
            # The time since the backup is not charged.
            idle = goal._replace(active_since=None)
            queue.change(tx, idle, "pause", stop_reason=_BY_A_REPAIR)
        tx.db.take_over()


def _keep_for_the_person(call: Call, goal: Row) -> None:
    """A model cannot move a goal on once it is finished, or the breaker has paused it."""
    is_tripped = goal.status == "paused" and (goal.idle_turns or goal.stop_reason in (_BY_THE_PERSON, _BY_A_REPAIR))
    if (goal.status in FINISHED or is_tripped) and (model := Actor.of(call).model()):
        raise RoostError("NOT_ALLOWED", f"{model.name} is a model, and only the person can take this goal up again.")


def _stop(call: Call, goal: Row, action: str, params: Block, **columns: Any) -> Row:
    _keep_for_the_person(call, goal)
    if params.checkpoint:
        columns["checkpoint"] = params.checkpoint.model_dump()
    attempt = naming.attempt_of_caller(call)
    said = {"stop_reason": params.stop_reason, "resume_when": params.resume_when}
    is_own = bool(attempt and attempt.goal_id == goal.id)
    return queue.change(call.tx, goal, action, lets_attempt_end=is_own, **said, **columns)


@method("goals.checkpoint", "changes", in_client=True)
def checkpoint_goal(call: Call, params: SaveCheckpoint) -> Goal:
    """Save where the work stands, without stopping."""
    saved = params.model_dump(exclude={"id"})
    return view(call.db, queue.change(call.tx, naming.as_owner(call, params.id), "checkpoint", checkpoint=saved))


@method("goals.blocked", "changes", in_client=True)
def block_goal(call: Call, params: Block) -> Goal:
    """Stop a goal that needs the person, who gets a notice."""
    goal = _stop(call, naming.to_change(call, params.id), "block", params)
    queue.tell_person(call.tx, goal)
    return view(call.db, goal)


@method("goals.waiting", "changes", in_client=True)
def defer_goal(call: Call, params: Defer) -> Goal:
    """Stop a goal until something happens. It resumes by itself at the time or on the event, whichever is first."""
    goal = naming.to_change(call, params.id)
    if params.resume_on_message + bool(params.resume_after_goal) + bool(params.resume_after_team) > 1:
        raise RoostError("INVALID_PARAMS", "A goal can wait for one of a message, a goal and a team.")
    cause, has_come = None, False
    if params.resume_on_message:
        if goal.host_id or not goal.owner_id:
            raise RoostError("INVALID_PARAMS", "Only a goal that a peer owns, and no worker, can wait for a message.")
        cause = "message"
    elif params.resume_after_goal:
        other = naming.find(call, params.resume_after_goal)
        if other.id == goal.id:
            raise RoostError("INVALID_PARAMS", "A goal cannot wait for itself.")
        cause, has_come = f"goal:{other.id}", other.finished_at
    elif params.resume_after_team:
        team = call.db.one(teams.BY_NAME, project_id=goal.project_id, name=params.resume_after_team)
        if not team:
            raise RoostError("NOT_FOUND", f"There is no team {quoted(params.resume_after_team)} here.")
        cause, has_come = f"team:{team.id}", team.finished_at
    if has_come and naming.attempt_of_caller(call):
        # Its worker would start it again at once, and so without end.
        raise RoostError("INVALID_STATE", "That has already ended, so there is nothing to wait for.")
    times = [
        params.resume_at and params.resume_at.timestamp(),
        params.resume_in is not None and call.tx.now + params.resume_in,
    ]
    _stop(call, goal, "defer", params, resume_at=min(filter(None, times), default=None), resume_on=cause)
    if has_come:
        queue.wake(call.tx, goal.id)
    return view(call.db, call.db.one(stored.BY_ID, id=goal.id))


@method("goals.pause", "changes", in_client=True)
def pause_goal(call: Call, params: NameGoal) -> Goal:
    """Hold a goal until it is resumed. A worker's command for it is ended."""
    reason = None if Actor.of(call).model() else _BY_THE_PERSON
    return view(call.db, queue.change(call.tx, naming.to_change(call, params.id), "pause", stop_reason=reason))


def _require_budget(goal: Row, action: str) -> None:
    if reason := exhaustion(goal):
        id = IDS.show(goal.id)
        raise RoostError(
            "BUDGET_EXHAUSTED", f"Cannot {action} {id}: {reason}. Raise that with `roost goals edit {id}`."
        )


@method("goals.resume", "changes", in_client=True)
def resume_goal(call: Call, params: NameGoal) -> Goal:
    """Give a stopped goal back to its owner or to the queue. A finished one is reopened, and loses its receipt."""
    goal = naming.to_change(call, params.id, STOPPED)
    # These cannot be edited, so one that is over its budget reopens as `budget_limited`, which can.
    if goal.status not in ("complete", "cancelled"):
        _require_budget(goal, "resume")
    _keep_for_the_person(call, goal)
    resumed = queue.resume(call.tx, goal, by_owner=goal.owner_id == call.caller.peer_id)
    return view(call.db, limits.enforce_budget(call.tx, resumed))


@method("goals.cancel", "changes", in_client=True)
def cancel_goal(call: Call, params: NameGoal) -> Goal:
    """Give a goal up. Goals that come after it go on waiting until they are edited."""
    return view(call.db, queue.change(call.tx, naming.to_change(call, params.id), "cancel"))


def _is_abandoned(call: Call, goal: Row) -> bool:
    return bool(goal.orphaned and goal.owner_id and not call.db.get(sessions.peers, goal.owner_id).session)


@method("goals.abandoned", "reads", in_client=True)
def abandoned_goals(call: Call, _: Params) -> list[Goal]:
    """The goals whose owner's session has ended."""
    found = call.db.all(stored.OPEN, project_id=call.caller.project_id)
    return [view(call.db, goal) for goal in found if _is_abandoned(call, goal)]


@method("goals.recover", "changes", in_client=True)
def recover_goal(call: Call, params: Recover) -> Goal:
    """Take over such a goal with its checkpoint. It stays paused until it is resumed."""
    naming.refuse_late_word(call)
    goal, peer = naming.find(call, params.id), Actor.of(call).peer()
    if goal.owner_id not in (None, peer.id) and not _is_abandoned(call, goal):
        raise RoostError("NOT_OWNER", f"{IDS.show(goal.id)} still belongs to {goal.owner}, who has not left it.")
    if goal.status == "budget_limited":
        _require_budget(goal, "recover")
    reason = _BY_THE_PERSON if goal.stop_reason == _BY_THE_PERSON else f"recovered by {peer.name}"
    changed = queue.change(call.tx, goal, "recover", owner_id=peer.id, stop_reason=reason, idle_turns=goal.idle_turns)
    return view(call.db, changed)
