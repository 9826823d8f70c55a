"""Which goal a request means, and who may change it."""

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage import runs
from ...storage.database import Row
from ..core.call import Call
from ..sessions.actor import Actor
from .models import IDS


def find(call: Call, id: str) -> Row:
    goal = call.db.one(stored.BY_ID, id=IDS.read(id))
    if not goal or goal.project_id != call.caller.project_id:
        raise IDS.unknown(id)
    return goal


def attempt_of_caller(call: Call) -> Row:
    """The worker's run that the caller is part of, or None."""
    run = call.caller.run_id and call.db.get(runs.runs, call.caller.run_id)
    return run if run and run.goal_id else None


def named(call: Call, id: str | None, statuses: tuple[str, ...] = ("active",)) -> Row:
    """The goal with that id, or else the acting peer's only goal with one of these statuses."""
    if id is not None:
        return find(call, id)
    if (attempt := attempt_of_caller(call)) and not call.caller.named:
        return find(call, IDS.show(attempt.goal_id))
    peer = Actor.of(call).peer()
    owned = [goal for goal in call.db.each(stored.OWNED_BY, peer_id=peer.id) if goal.status in statuses]
    if len(owned) != 1:
        found = "several" if owned else "no"
        raise RoostError(
            "NOT_FOUND", f"{peer.name} has {found} {statuses[0]} goals. Give an id; `roost goals` lists them."
        )
    return owned[0]


def refuse_late_word(call: Call) -> None:
    """What an attempt left running still acts as the worker, whose goal may be another by now."""
    if (attempt := attempt_of_caller(call)) and attempt.state != "running":
        raise RoostError("NOT_OWNER", f"This attempt at {IDS.show(attempt.goal_id)} is over, and may change no goal.")


def to_change(call: Call, id: str | None, statuses: tuple[str, ...] = ("active",)) -> Row:
    """The person may change any goal, and a model only one that it or its worker owns."""
    refuse_late_word(call)
    goal = named(call, id, statuses)
    if model := Actor.of(call).model():
        is_its_workers = (attempt := attempt_of_caller(call)) and attempt.goal_id == goal.id
        if goal.owner_id != model.id and not is_its_workers:
            raise RoostError("NOT_OWNER", f"{model.name} is a model, and may change only a goal that it owns.")
    return goal


def as_owner(call: Call, id: str | None) -> Row:
    """For what only the owner may say of a goal, if it has one."""
    refuse_late_word(call)
    goal, peer = named(call, id), Actor.of(call).peer()
    if goal.owner_id not in (None, peer.id):
        raise RoostError(
            "NOT_OWNER", f"{IDS.show(goal.id)} belongs to {goal.owner}, and you are {peer.name}. Only its owner can."
        )
    return to_change(call, id)
