"""A team's budget, which everything that it starts draws on. Delegating never makes a fresh one."""

from ...storage import goals
from ...storage import runs as stored
from ...storage.database import Row
from ..goals.models import IDS, exhaustion
from ..transaction import Transaction
from .limits import lineage

REFUNDS = "refunds"
"""Woken when a call has used less than it reserved."""


def deadline(tx: Transaction, host: Row) -> float | None:
    """The earliest of a team's own and those of the teams that it is part of."""
    return min(filter(None, (_own_deadline(tx, each) for each in lineage(tx.db, host))), default=None)


def _own_deadline(tx: Transaction, host: Row) -> float | None:
    seconds = tx.engine.config.resolve_kept(host).settings.agent.budget.max_duration_seconds
    return host.started_at + seconds if seconds and host.kind == "team" else None


def goals_of(tx: Transaction, host: Row) -> set[int]:
    """Those that it is charged to, because a model had them when it submitted this work or the work around it."""
    return {each.goal_id for each in lineage(tx.db, host) if each.goal_id}


def spent_goal(tx: Transaction, host: Row) -> str | None:
    for id in goals_of(tx, host):
        if reason := exhaustion(tx.db.get(goals.goals, id)):
            return f"it is work for goal {IDS.show(id)}, and {reason}"
    return None


def shortfall(tx: Transaction, host: Row, requests: int = 1, tokens: int = 1, cost_usd: float = 1e-9) -> str | None:
    """The limit that leaves no room for this much more, by default the least that any call uses."""
    for each in lineage(tx.db, host):
        budget = tx.engine.config.resolve_kept(each).settings.agent.budget
        spent = tx.db.one(stored.POOLED, pool=each.pool) if each.pool else each
        for name, more in (("requests", requests), ("tokens", tokens), ("cost_usd", cost_usd)):
            limit, used = getattr(budget, f"max_{name}"), getattr(spent, name) or 0
            if each.kind == "team" and limit and round(used + more, 10) > limit:
                return f"agent.budget.max_{name} is {limit:,}, and {used:,} is used or reserved"
        if (end := _own_deadline(tx, each)) and tx.now >= end:
            return f"agent.budget.max_duration_seconds is {budget.max_duration_seconds:g}, and that time is over"
    return spent_goal(tx, host)


def spend(tx: Transaction, host: Row, requests: int, tokens: int, cost_usd: float) -> None:
    if tokens < 0 or cost_usd < 0:
        tx.wake(REFUNDS)
    for each in lineage(tx.db, host):
        more = {"requests": requests, "tokens": tokens, "cost_usd": cost_usd}
        tx.db.update(stored.hosts, each, **{name: (getattr(each, name) or 0) + value for name, value in more.items()})
