"""What stops or resumes a goal without being asked: its budgets, the clock, and mail."""

import math
import time

from ...storage import goals as stored
from ...storage import sessions
from ...storage.database import Row
from ..core.transaction import Transaction
from ..runs import hosts
from . import queue
from .models import FINISHED, IDS, active_seconds, exhaustion

_CHARGE_EVERY_SECONDS = 30
"""The most active time that a crash of the daemon can leave uncharged."""


def enforce_budget(tx: Transaction, goal: Row) -> Row:
    if goal.status in FINISHED or not (reason := exhaustion(goal)):
        return goal
    limited = queue.change(tx, goal, "exhaust", stop_reason=reason)
    queue.tell_person(tx, limited)
    hosts.look_again(tx)
    if goal.status == "active" and not goal.host_id:
        following = goal.keep_working and queue.take_next(tx, goal.project_id, goal.owner_id, keep_working=True)
        then = f" Your goal is now {IDS.show(following.id)}." if following else ""
        queue.tell_owner(tx, goal, f"Stop working on {IDS.show(goal.id)}: {reason}.{then}", wakes=bool(following))
    return limited


def charge_time(tx: Transaction) -> list[Row]:
    """Write down the active time so far, and give the active goals."""
    return [
        tx.db.update(stored.goals, goal, active_seconds=active_seconds(goal), active_since=time.monotonic())
        for goal in tx.db.all(stored.ALL_ACTIVE)
    ]


def recover_goals(tx: Transaction) -> None:
    """At start: the time for which no daemon ran is not charged."""
    for goal in tx.db.all(stored.ALL_ACTIVE):
        tx.db.update(stored.goals, goal, active_since=time.monotonic())
    tx.after_commit(tx.engine.schedule, keep_time)


def keep_time(tx: Transaction) -> None:
    for goal in charge_time(tx):
        enforce_budget(tx, tx.db.one(stored.BY_ID, id=goal.id))
    for goal in tx.db.all(stored.WAITING):
        if goal.resume_at and goal.resume_at <= tx.now:
            queue.wake(tx, goal.id)
    timed = [*tx.db.all(stored.ALL_ACTIVE), *(goal for goal in tx.db.all(stored.WAITING) if goal.resume_at)]
    if timed:
        tx.after_commit(tx.engine.schedule, keep_time, min(_next_look(tx, goal) for goal in timed))


def _next_look(tx: Transaction, goal: Row) -> float:
    left = goal.time_budget - active_seconds(goal) if goal.time_budget else math.inf
    return goal.resume_at or tx.now + min(max(left, 0.001), _CHARGE_EVERY_SECONDS)


def resume_goals_that_await_mail(tx: Transaction, sender: Row, recipient: Row) -> None:
    if sender.name != sessions.ROOST:
        for goal in tx.db.all(stored.AWAITING_MAIL, peer_id=recipient.id):
            queue.resume(tx, goal)


def plan_timers(tx: Transaction, goal: Row) -> None:
    if goal.status == "active" or goal.resume_at:
        tx.after_commit(tx.engine.schedule, keep_time, _next_look(tx, goal))
