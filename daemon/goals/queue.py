"""Changes to a goal. `change` alone writes a status, so none goes without its event and its consequences."""

from typing import Any

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage.database import Database, Row
from ..call import Call
from ..notices import board
from ..runs import hosts
from ..sessions.presence import WHEN_SESSION_ENDS
from ..transaction import Transaction
from ..values import headline
from .models import FINISHED, IDS, LIFECYCLE

_EVENTS = {
    "start": "goal_started",
    "give up": "goal_requeued",
    "pause": "goal_paused",
    "block": "goal_blocked",
    "resume": "goal_resumed",
    "complete": "goal_completed",
    "cancel": "goal_cancelled",
    "edit": "goal_updated",
    "move": "goal_moved",
}


def changes(project_id: int) -> tuple[str, int]:
    """Woken when a goal of the project may have become ready."""
    return ("goals", project_id)


def find(call: Call, id: str) -> Row:
    goal = call.db.one(stored.BY_ID, id=IDS.read(id))
    if not goal or goal.project_id != call.caller.project_id:
        raise IDS.unknown(id)
    return goal


def change(tx: Transaction, goal: Row, action: str, **columns: Any) -> Row:
    status = LIFECYCLE.after(goal.status, action, IDS.show(goal.id))
    if status != goal.status:
        columns = {"stop_reason": None, "orphaned": False, **columns}
        board.withdraw(tx, _about(goal))
    if status in FINISHED:
        columns["finished_at"] = tx.now
    if status == "complete":
        tx.db.run(stored.SATISFY, id=goal.id)
    if status == "queued":
        columns |= {"owner_id": None, "keep_working": False, "attempts": 0}
    if goal.host_id and status != "active":
        # A worker moves on, so it keeps nothing that is stopped, unless it died holding it.
        columns["host_id"] = None
        if status not in FINISHED and not columns["orphaned"]:
            columns["owner_id"] = None
        # A command that completes its own goal may go on to its end.
        if status != "complete":
            stop_attempt(tx, goal)
    tx.db.update(stored.goals, goal, status=status, **columns)
    return announce(tx, _EVENTS[action], goal.id)


def announce(tx: Transaction, event: str, goal_id: int) -> Row:
    goal = tx.db.one(stored.BY_ID, id=goal_id)
    tx.emit(event, goal.project, id=IDS.show(goal.id), status=goal.status, owner=goal.owner)
    tx.wake(changes(goal.project_id))
    return goal


def stop_attempt(tx: Transaction, goal: Row) -> None:
    if run := tx.db.one(stored.UNFINISHED_RUN, id=goal.id):
        hosts.stop_run(tx, run, goal.project)


def take_next(tx: Transaction, project_id: int, peer_id: int, **columns: Any) -> Row:
    """The peer's active goal, or else the first that is ready, or None."""
    if goal := tx.db.one(stored.ACTIVE_OF, peer_id=peer_id):
        return tx.db.update(stored.goals, goal, **columns) if columns else goal
    goal = tx.db.one(stored.NEXT_READY, project_id=project_id)
    return goal and change(tx, goal, "start", owner_id=peer_id, **columns)


def set_after(call: Call, goal_id: int, after: list[str]) -> None:
    earlier = sorted({find(call, id).id for id in after})
    if cycle := _path(call.db, earlier, goal_id):
        shown = " after ".join(IDS.show(id) for id in (goal_id, *cycle))
        raise RoostError("INVALID_PARAMS", f"That would make a cycle: {shown}.")
    call.db.run(stored.UNLINK, id=goal_id)
    call.db.insert_many(stored.goal_links, [{"goal_id": goal_id, "after_id": id} for id in earlier])
    unmet = sum(link.status != "complete" for link in call.db.each(stored.AFTER, id=goal_id))
    call.db.update(stored.goals, call.db.get(stored.goals, goal_id), unmet=unmet)


def _path(db: Database, starts: list[int], end: int) -> list[int]:
    """A chain of `after` links from one of `starts` to `end`, or nothing."""
    if end not in starts and not db.one(stored.ANY_DEPENDANT, id=end):
        return []
    came_from: dict[int, int | None] = dict.fromkeys(starts)
    for id in (reached := list(starts)):
        if id == end:
            path = [id]
            while previous := came_from[path[-1]]:
                path.append(previous)
            return path[::-1]
        for link in db.all(stored.AFTER, id=id):
            if link.id not in came_from:
                came_from[link.id] = id
                reached.append(link.id)
    return []


def tell_person(tx: Transaction, goal: Row) -> None:
    """Post why a goal stopped. The notice goes when the goal moves on."""
    id = IDS.show(goal.id)
    logs = f"`roost goals logs {id}` has its output. " if goal.output else ""
    what = f"Goal {id} ({headline(goal.objective)}) is {goal.status}: {goal.stop_reason}."
    text = f"{what} {logs}`roost goals resume {id}` goes on."
    board.post(tx, goal.project_id, f"goal_{goal.status}", _about(goal), text)


def _about(goal: Row) -> str:
    return f"goal:{goal.id}"


def orphan(tx: Transaction, goal: Row, reason: str) -> None:
    tell_person(tx, change(tx, goal, "pause", orphaned=True, stop_reason=reason))


def _when_session_ends(tx: Transaction, peer: Row) -> None:
    for goal in tx.db.all(stored.OWNED_BY, peer_id=peer.id):
        if goal.status != "active":
            tx.db.update(stored.goals, goal, orphaned=True)
        elif not goal.host_id:
            orphan(tx, goal, f"the session of {peer.name} ended")


WHEN_SESSION_ENDS.append(_when_session_ends)
