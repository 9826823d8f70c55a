"""Goals."""

from collections import Counter
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage import runs, sessions
from ...storage.database import Row
from ..call import Call
from ..runs import models as run_models
from ..runs.models import Run
from ..sessions.directory import acting_peer
from ..table import Params, method
from . import queue
from .models import IDS, After, Goal, Objective, view


class AddGoal(Params):
    objective: Objective
    after: After = []
    front: Annotated[bool, Field(description="Put it first in the queue.")] = False


class ListGoals(Params):
    all: Annotated[bool, Field(description="Finished ones too.")] = False


class NameGoal(Params):
    id: Annotated[str | None, Field(description="Without it, the acting peer's own.")] = None


class NextGoal(Params):
    keep_working: Annotated[bool, Field(description="Completing each goal then starts the next.")] = False


class Complete(NameGoal):
    keep_working: Annotated[bool | None, Field(description="Overrides what `goals.next` was told.")] = None


class Edit(Params):
    id: str
    objective: Objective | None = None
    after: Annotated[After | None, Field(description="Replaces the goals that it waits for.")] = None


class Move(Params):
    id: str
    place: Annotated[int, Field(ge=1, lt=2**62, description="From 1, among unfinished goals. Past the end is last.")]


def _named(call: Call, id: str | None, statuses: tuple[str, ...] = ("active",)) -> Row:
    """The goal with that id, or else the acting peer's only goal with one of these statuses."""
    if id is not None:
        return queue.find(call, id)
    if call.caller.run_id and (goal_id := call.db.get(runs.runs, call.caller.run_id).goal_id) and not call.caller.named:
        return queue.find(call, IDS.show(goal_id))
    peer = acting_peer(call)
    owned = [goal for goal in call.db.each(stored.OWNED_BY, peer_id=peer.id) if goal.status in statuses]
    if len(owned) != 1:
        found = "several" if owned else "no"
        raise RoostError(
            "NOT_FOUND", f"{peer.name} has {found} {statuses[0]} goals. Give an id; `roost goals` lists them."
        )
    return owned[0]


def _refuse_late_word(call: Call) -> None:
    """What an attempt left running still acts as the worker, whose goal may be another by now."""
    attempt = call.caller.run_id and call.db.get(runs.runs, call.caller.run_id)
    if attempt and attempt.goal_id and attempt.state != "running":
        raise RoostError("NOT_OWNER", f"This attempt at {IDS.show(attempt.goal_id)} is over, and may change no goal.")


@method("goals.add", "changes", in_client=True)
def add_goal(call: Call, params: AddGoal) -> Goal:
    """Queue a goal in this project. Nothing starts it until a peer or a worker takes it."""
    project_id = call.caller.project_id
    end = call.db.value(stored.FIRST_POSITION if params.front else stored.LAST_POSITION, project_id=project_id)
    id = call.db.insert(
        stored.goals,
        project_id=project_id,
        # With nothing open, the time keeps the new goal behind those that are finished.
        position=int(call.tx.now * 1000) if end is None else end + (-1 if params.front else 1),
        status="queued",
        unmet=0,
        keep_working=False,
        orphaned=False,
        attempts=0,
        created_at=call.tx.now,
        objective=params.objective,
    )
    queue.set_after(call, id, params.after)
    return view(call.db, queue.announce(call.tx, "goal_added", id))


@method("goals.list", "reads", in_client=True)
def goals(call: Call, params: ListGoals) -> list[Goal]:
    """This project's goals, in queue order."""
    found = call.db.all(stored.EVERY if params.all else stored.OPEN, project_id=call.caller.project_id)
    return [view(call.db, goal) for goal in found]


@method("goals.show", "repeatable", in_client=True)
def goal(call: Call, params: NameGoal) -> Goal:
    """One goal."""
    return view(call.db, _named(call, params.id))


@method("goals.runs", "repeatable", in_client=True)
def goal_runs(call: Call, params: NameGoal) -> list[Run]:
    """The attempts that workers have made at a goal, oldest first."""
    return [run_models.view(run) for run in call.db.all(runs.OF_GOAL, id=_named(call, params.id).id)]


@method("goals.next", "changes", in_client=True)
def next_goal(call: Call, params: NextGoal) -> Goal:
    """Take the first goal that is ready. A peer that has an active goal gets that one again."""
    _refuse_late_word(call)
    peer = acting_peer(call)
    taken = queue.take_next(
        call.tx, peer.project_id, peer.id, **({"keep_working": True} if params.keep_working else {})
    )
    if taken:
        return view(call.db, taken)
    others = Counter(
        "waiting for other goals" if goal.status == "queued" else goal.status
        for goal in call.db.each(stored.OPEN, project_id=peer.project_id)
    )
    if others:
        raise RoostError("QUEUE_EMPTY", f"No goal is ready: {', '.join(f'{n} {how}' for how, n in others.items())}.")
    raise RoostError("QUEUE_EMPTY", "The queue is empty. Add a goal with `roost goals add TEXT`.")


@method("goals.complete", "changes", in_client=True)
def complete_goal(call: Call, params: Complete) -> Goal:
    """Mark a goal as done. Only its owner may, if it has one."""
    _refuse_late_word(call)
    goal, peer = _named(call, params.id), acting_peer(call)
    if goal.owner_id not in (None, peer.id):
        raise RoostError(
            "NOT_OWNER",
            f"{IDS.show(goal.id)} belongs to {goal.owner}, and you are {peer.name}. Only its owner completes it.",
        )
    completed = view(call.db, queue.change(call.tx, goal, "complete"))
    keep_working = goal.keep_working if params.keep_working is None else params.keep_working
    if keep_working and (following := queue.take_next(call.tx, peer.project_id, peer.id, keep_working=True)):
        completed.next = view(call.db, following)
    return completed


@method("goals.pause", "changes", in_client=True)
def pause_goal(call: Call, params: NameGoal) -> Goal:
    """Hold a goal until it is resumed. A worker's command for it is ended."""
    _refuse_late_word(call)
    return view(call.db, queue.change(call.tx, _named(call, params.id), "pause"))


@method("goals.resume", "changes", in_client=True)
def resume_goal(call: Call, params: NameGoal) -> Goal:
    """Give a paused or blocked goal back to its owner, or to the queue if that is gone or busy with another."""
    _refuse_late_word(call)
    stopped = _named(call, params.id, ("paused", "blocked"))
    resumed = queue.change(call.tx, stopped, "resume")
    if stopped.owner_id and _can_take_back(call, stopped) and not resumed.unmet:
        resumed = queue.change(call.tx, resumed, "start", owner_id=stopped.owner_id, keep_working=stopped.keep_working)
    return view(call.db, resumed)


def _can_take_back(call: Call, goal: Row) -> bool:
    if call.db.one(stored.ACTIVE_OF, peer_id=goal.owner_id):
        return False
    is_back = goal.owner_id == call.caller.peer_id or call.db.get(sessions.peers, goal.owner_id).session
    return bool(is_back or not goal.orphaned)


@method("goals.cancel", "changes", in_client=True)
def cancel_goal(call: Call, params: NameGoal) -> Goal:
    """Give a goal up for good. Goals that come after it go on waiting until they are edited."""
    _refuse_late_word(call)
    return view(call.db, queue.change(call.tx, _named(call, params.id), "cancel"))


@method("goals.edit", "changes", in_client=True)
def edit_goal(call: Call, params: Edit) -> Goal:
    """Change an unfinished goal. A worker's command starts again if the objective is new."""
    _refuse_late_word(call)
    goal = queue.find(call, params.id)
    if params.after is not None:
        queue.set_after(call, goal.id, params.after)
    if params.objective in (None, goal.objective):
        return view(call.db, queue.change(call.tx, goal, "edit"))
    queue.stop_attempt(call.tx, goal)
    return view(call.db, queue.change(call.tx, goal, "edit", objective=params.objective, attempts=0))


@method("goals.move", "changes", in_client=True)
def move_goal(call: Call, params: Move) -> Goal:
    """Put an unfinished goal at another place in the queue."""
    goal, here = queue.find(call, params.id), {"project_id": call.caller.project_id}
    target = call.db.one(stored.NTH_POSITION, skip=params.place - 1, **here) or call.db.one(
        stored.LAST_POSITION, **here
    )
    position = target.position if target else goal.position
    low, high = sorted((position, goal.position))
    call.db.run(stored.SHIFT, low=low, high=high, by=1 if position < goal.position else -1, **here)
    return view(call.db, queue.change(call.tx, goal, "move", position=position))
