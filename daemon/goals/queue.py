"""Changes to a goal. `change` alone writes a status, so none goes without its event and its consequences."""

import math
import time
from collections.abc import Callable
from typing import Any

from ...peers.protocol.wording import headline
from ...storage import goals as stored
from ...storage import sessions
from ...storage.database import Row
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..messaging import system_mail
from ..notices import board
from ..runs import hosts
from . import consent, templates
from .models import FINISHED, IDS, LIFECYCLE, active_seconds

_EVENTS = {
    "start": "goal_started",
    "give up": "goal_requeued",
    "pause": "goal_paused",
    "block": "goal_blocked",
    "defer": "goal_waiting",
    "resume": "goal_resumed",
    "recover": "goal_recovered",
    "exhaust": "goal_budget_limited",
    "complete": "goal_completed",
    "cancel": "goal_cancelled",
    "edit": "goal_updated",
    "checkpoint": "goal_checkpointed",
    "move": "goal_moved",
}
_OF_ONE_STATUS = dict.fromkeys(("stop_reason", "resume_when", "resume_at", "resume_on", "idle_turns"))
WHEN_CHANGED = Slot[list[Callable[[Transaction, Row], None]]]()


def changes(project_id: int) -> tuple[str, int]:
    """Woken when a goal of the project may have become ready."""
    return ("goals", project_id)


def assigned(peer_id: int) -> tuple[str, int]:
    """Woken when a peer gets an active goal."""
    return ("goal of", peer_id)


def end_position(tx: Transaction, project_id: int, *, front: bool = False) -> int:
    end = tx.db.value(stored.FIRST_POSITION if front else stored.LAST_POSITION, project_id=project_id)
    # With nothing open, the time keeps a new goal behind those that are finished.
    return int(tx.now * 1000) if end is None else end + (-1 if front else 1)


def change(tx: Transaction, goal: Row, action: str, *, lets_attempt_end: bool = False, **columns: Any) -> Row:
    """`lets_attempt_end` is for a worker's command that reports on its own goal, and may go on to its end."""
    status = LIFECYCLE.after(goal.status, action, IDS.show(goal.id))
    if status != goal.status or action in ("block", "defer", "recover"):
        orphaned = goal.orphaned and status != "queued" and "owner_id" not in columns
        columns = _on_leaving(tx, goal, status, {**_OF_ONE_STATUS, "orphaned": orphaned, **columns})
        if goal.host_id and not lets_attempt_end:
            stop_attempt(tx, goal)
    tx.db.update(stored.goals, goal, status=status, **columns)
    changed = announce(tx, _EVENTS[action], goal.id)
    if action == "start":
        tx.wake(assigned(changed.owner_id))
    for react in WHEN_CHANGED.of(tx.engine):
        react(tx, changed)
    if status in FINISHED and goal.status not in FINISHED:
        cause_has_come(tx, f"goal:{goal.id}")
    return changed


def _on_leaving(tx: Transaction, goal: Row, status: str, columns: dict[str, Any]) -> dict[str, Any]:
    board.withdraw(tx, _about(goal))
    columns["active_seconds"] = active_seconds(goal)
    columns["active_since"] = time.monotonic() if status == "active" else None
    columns["finished_at"] = tx.now if status in FINISHED else None
    if "complete" in (status, goal.status):
        tx.db.run(stored.SATISFY, id=goal.id, by=1 if status == "complete" else -1)
    if goal.status == "complete":
        tx.db.run(stored.WITHDRAW_COMMITS, id=goal.id)
    if goal.consent == "asked":
        consent.withdraw(tx, goal)
        columns["consent"] = None
    if status == "cancelled":
        board.withdraw(tx, f"check:{goal.id}")
        columns["proposed_verify"] = None
    if status == "queued":
        columns |= {"owner_id": None, "keep_working": False, "attempts": 0, "receipt": None}
    if status not in FINISHED and goal.status in FINISHED:
        columns["position"] = end_position(tx, goal.project_id)
    if goal.host_id:
        # A worker moves on, so it keeps nothing that is stopped, unless it died holding it.
        columns["host_id"] = None
        if status not in FINISHED and not columns["orphaned"]:
            columns["owner_id"] = None
    return columns


def announce(tx: Transaction, event: str, goal_id: int) -> Row:
    goal = tx.db.one(stored.BY_ID, id=goal_id)
    past = {"goal_id": goal.id, "at": tx.now, "owner": goal.owner, "detail": goal.stop_reason}
    tx.db.insert(stored.goal_history, event=event.removeprefix("goal_"), **past)
    tx.emit(event, goal.project, id=IDS.show(goal.id), status=goal.status, owner=goal.owner)
    tx.wake(changes(goal.project_id))
    return goal


def stop_attempt(tx: Transaction, goal: Row) -> None:
    if run := tx.db.one(stored.UNFINISHED_RUN, id=goal.id):
        hosts.stop_run(tx, run, goal.project)


def take_next(tx: Transaction, project_id: int, peer_id: int, **columns: Any) -> Row:
    """The peer's active goal, or else the first that is ready, or None."""
    if goal := tx.db.one(stored.ACTIVE_OF, peer_id=peer_id):
        if goal.host_id or not consent.is_awaited(tx, goal, peer_id):
            return tx.db.update(stored.goals, goal, **columns) if columns else goal
        change(tx, goal, "give up")
    goal, filled_in = first_ready(tx, project_id, peer_id)
    return goal and change(tx, goal, "start", owner_id=peer_id, **filled_in, **columns)


def first_ready(tx: Transaction, project_id: int, peer_id: int) -> tuple[Row, dict[str, Any]]:
    """That goal or None, and what its template gives it. Those ahead of it get their errors or notices."""
    after = -math.inf
    while goal := tx.db.one(stored.READY, project_id=project_id, after=after):
        try:
            filled_in = templates.fill_in(tx, goal) if goal.template else {}
        except templates.BrokenTemplate as error:
            # It keeps its place, and is tried again whenever a goal is taken.
            if goal.stop_reason != str(error):
                tell_person(tx, change(tx, goal, "edit", stop_reason=str(error)))
        else:
            if not consent.is_awaited(tx, goal, peer_id):
                return goal, filled_in
            consent.ask(tx, goal._replace(**filled_in), peer_id)
        after = goal.position
    return None, {}


def resume(tx: Transaction, stopped: Row, *, by_owner: bool = False) -> Row:
    """Back to its owner, or to the queue if that is gone or busy with another."""
    resumed = change(tx, stopped, "resume")
    if not stopped.owner_id or stopped.status in FINISHED or resumed.unmet or resumed.template:
        return resumed
    is_there = by_owner or not stopped.orphaned or tx.db.get(sessions.peers, stopped.owner_id).session
    if not is_there or tx.db.one(stored.ACTIVE_OF, peer_id=stopped.owner_id):
        return resumed
    return change(tx, resumed, "start", owner_id=stopped.owner_id, keep_working=stopped.keep_working)


def cause_has_come(tx: Transaction, cause: str) -> None:
    for goal in tx.db.all(stored.WAITING_ON, cause=cause):
        wake(tx, goal.id)


def wake(tx: Transaction, goal_id: int) -> None:
    goal = tx.db.one(stored.BY_ID, id=goal_id)
    if goal.status == "waiting" and resume(tx, goal).status == "active":
        tell_owner(tx, goal, f"The wait is over, and {IDS.show(goal.id)} is your active goal again.")


def tell_owner(tx: Transaction, goal: Row, text: str, *, wakes: bool = True) -> None:
    system_mail.tell(tx, tx.db.one(sessions.BY_ID, id=goal.owner_id), "goals", text, wakes=wakes)


def tell_person(tx: Transaction, goal: Row) -> None:
    """Post why a goal stopped. The notice goes when the goal moves on."""
    id = IDS.show(goal.id)
    what = f"Goal {id} ({headline(goal.objective)}) is {goal.status}: {goal.stop_reason.rstrip('.')}."
    logs = f" `roost goals logs {id}` has its output." if goal.output else ""
    way = {
        "queued": "",
        "budget_limited": f" Raise that with `roost goals edit {id}`, then `roost goals resume {id}`.",
    }.get(goal.status, f" `roost goals resume {id}` goes on.")
    board.post(tx, goal.project_id, f"goal_{goal.status}", _about(goal), what + logs + way)


def _about(goal: Row) -> str:
    return f"goal:{goal.id}"


def orphan(tx: Transaction, goal: Row, reason: str) -> None:
    tell_person(tx, change(tx, goal, "pause", orphaned=True, stop_reason=reason))


def orphan_goals_of_session(tx: Transaction, peer: Row) -> None:
    spent = tx.db.all(stored.SPENT_OF, project_id=peer.project_id, peer_id=peer.id)
    for goal in (*tx.db.all(stored.OWNED_BY, peer_id=peer.id), *spent):
        if goal.status != "active":
            tx.db.update(stored.goals, goal, orphaned=True)
        elif not goal.host_id:
            orphan(tx, goal, f"the session of {peer.name} ended")
