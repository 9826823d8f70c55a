"""Budgets, which everything that is started under them draws on. Delegating never makes a fresh one.

A team has one, and so has each run of Roost's own agent that is neither a task nor a sub-agent.
A worker's attempts at one goal share one, as does all the work that one model starts.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...storage import goals
from ...storage import runs as stored
from ...storage.database import Row
from ..config.resolver import kept_settings
from ..config.schema import Budget
from ..core.transaction import Transaction
from ..goals.models import IDS, exhaustion
from ..sessions.ancestry import Ancestry

OF_GOAL = "the goal's budget"
REFUNDS = "refunds"
"""Woken when a call has used less than it reserved."""
_AMOUNTS = ("requests", "tokens", "cost_usd")


class Lack(NamedTuple):
    limit: str
    text: str
    may_pass: bool = False
    """When a call that is reserved is reported."""


def _charged(tx: Transaction, host: Row) -> dict[int, Row]:
    """By id, those around a host and those that have resumed their teams: what a task left running still counts."""
    for each in (found := Ancestry.of_host(tx.db, host).hosts):
        if each.successor_id:
            found.append(tx.db.one(stored.HOST_BY_ID, id=each.successor_id))
    return {each.id: each for each in found}


def hand_on(tx: Transaction, earlier: Row, host: Row) -> None:
    """A new host for a team is no new budget."""
    spent = {name: getattr(earlier, name) for name in _AMOUNTS}
    seconds = (earlier.seconds_before or 0) + max(0, earlier.ended_at - earlier.started_at)
    goal_id = host.goal_id or (host.model_id and earlier.goal_id)
    tx.db.update(stored.hosts, host, seconds_before=seconds, goal_id=goal_id, **spent)
    # Within one pool, it would count twice.
    tx.db.update(stored.hosts, earlier, successor_id=host.id, pool=None if earlier.pool == host.pool else earlier.pool)


def _budgets(tx: Transaction, host: Row, run_id: int | None) -> Iterator[tuple[Budget, Row]]:
    """Each that binds a host, or one of its runs, with the host or run that it is counted on."""
    around = _charged(tx, host)
    for each in around.values():
        if each.kind == "team" or each.pool:
            began = each.started_at - (each.seconds_before or 0)
            yield kept_settings(tx, each).agent.budget, each._replace(started_at=began)
    for run in Ancestry.of_run(tx.db, run_id or host.parent_run_id).runs:
        if run.budget is not None:
            configured = kept_settings(tx, around[run.host_id]).agent.budget
            yield configured.model_copy(update=run.budget), _with_earlier(run)


def _with_earlier(run: Row) -> Row:
    """As if the runs whose budget it goes on with had been its own beginning."""
    if not run.spent_before:
        return run
    before = run.spent_before
    sums = {name: before[name] + (getattr(run, name) or 0) for name in _AMOUNTS}
    return run._replace(started_at=run.started_at - before["seconds"], **sums)


def spent_until(run: Row) -> str:
    """`spent_before` for a run that goes on with the budget of this one, which has ended."""
    run = _with_earlier(run)
    return {"seconds": run.ended_at - run.started_at} | {name: getattr(run, name) or 0 for name in _AMOUNTS}


def deadline(tx: Transaction, host: Row, run_id: int | None = None) -> float | None:
    ends = (
        holder.started_at + budget.max_duration_seconds
        for budget, holder in _budgets(tx, host, run_id)
        if budget.max_duration_seconds
    )
    return min(ends, default=None)


def limits_cost(tx: Transaction, host: Row, run_id: int) -> bool:
    return any(budget.max_cost_usd for budget, _ in _budgets(tx, host, run_id))


def goals_of(tx: Transaction, host: Row) -> set[int]:
    """Those that it is charged to, because a model had them when it submitted this work or the work around it."""
    return {each.goal_id for each in Ancestry.of_host(tx.db, host).hosts if each.goal_id}


def spent_goal(tx: Transaction, host: Row) -> str | None:
    for id in goals_of(tx, host):
        if reason := exhaustion(tx.db.get(goals.goals, id)):
            return f"it is work for goal {IDS.show(id)}, and {reason}"
    return None


def lack(tx: Transaction, host: Row, run_id: int | None, requests: int, tokens: int, cost_usd: float) -> Lack | None:
    """The limit that leaves no room for this much more."""
    for budget, holder in _budgets(tx, host, run_id):
        spent = tx.db.one(stored.POOLED, pool=pool) if (pool := getattr(holder, "pool", None)) else holder
        if (seconds := budget.max_duration_seconds) and tx.now >= holder.started_at + seconds:
            key = "agent.budget.max_duration_seconds"
            return Lack(key, f"{key} is {seconds:g}, and that time is over")
        for name, more in (("requests", requests), ("tokens", tokens), ("cost_usd", cost_usd)):
            limit, used = getattr(budget, f"max_{name}"), round(getattr(spent, name) or 0, 10)
            if limit and more and round(used + more, 10) > limit:
                key, needs = f"agent.budget.max_{name}", f"; the next call may use {round(more, 6):,}" * (used < limit)
                text = f"{key} is {limit:,}, and {used:,} is used or reserved{needs}"
                return Lack(key, text, name != "requests" and more <= limit)
    return Lack(OF_GOAL, reason) if (reason := spent_goal(tx, host)) else None


def shortfall(tx: Transaction, host: Row) -> str | None:
    """Why there is no room for the least that any call uses."""
    found = lack(tx, host, None, 1, 1, 1e-9)
    return found.text if found else None


def spend(tx: Transaction, host: Row, run_id: int | None, requests: int, tokens: int, cost_usd: float) -> None:
    if tokens < 0 or cost_usd < 0:
        tx.wake(REFUNDS)
    more = {"requests": requests, "tokens": tokens, "cost_usd": cost_usd}
    own = [(stored.runs, run) for run in Ancestry.of_run(tx.db, run_id).runs if run.budget is not None]
    for table, each in (*((stored.hosts, each) for each in _charged(tx, host).values()), *own):
        tx.db.update(table, each, **{name: (getattr(each, name) or 0) + value for name, value in more.items()})


def note_unknown(tx: Transaction, run_id: int, *, tokens: bool, cost: bool) -> None:
    """A sum with an unknown part is unknown."""
    for run in Ancestry.of_run(tx.db, run_id).runs if tokens or cost else ():
        if run.budget is not None and (tokens > bool(run.unmetered) or cost > bool(run.unpriced)):
            tx.db.update(stored.runs, run, unmetered=run.unmetered or tokens, unpriced=run.unpriced or cost)
