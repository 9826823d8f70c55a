"""The limits on a host's threads. Work that a run submits is bound by that run's limits as well as its own."""

from typing import NamedTuple

from ...peers.protocol import RoostError
from ...storage import runs as stored
from ...storage.database import Database, Row
from ..config.resolver import Standpoint, kept_settings
from ..core.transaction import Transaction
from ..sessions.ancestry import Ancestry


class Limits(NamedTuple):
    lead: int
    """Tasks at once, in all the teams under one lead. The lead has one of `max_agents` itself."""
    machine: int
    depth: int


def limits_of(tx: Transaction, host: Row) -> Limits:
    each = [kept_settings(tx, ancestor) for ancestor in Ancestry.of_host(tx.db, host).hosts]
    return Limits(
        lead=min(min(one.max_agents - 1, one.teams.max_teammates or one.max_agents) for one in each),
        machine=min(one.teams.max_machine_threads for one in each),
        depth=min(one.teams.max_depth for one in each),
    )


def require_threads(tx: Transaction, host: Row, lead_id: int | None = None) -> None:
    """Refuse a team, the plan for one, or a sub-agent of the run `lead_id`, that the limits leave no room for."""
    limits = limits_of(tx, host)
    if not limits.lead:
        raise RoostError(
            "BUDGET_EXHAUSTED",
            "max_agents is 1, which leaves no thread beside the lead's own. "
            "To allow teams, raise it: `roost config set max_agents 9`.",
        )
    levels = sum(
        each.kind in ("team", "plan") or (each.kind == "conversation" and bool(each.parent_run_id))
        for each in Ancestry.of_host(tx.db, host).hosts
    )
    levels += bool(lead_id) + sum(
        bool(run.parent_id) for run in Ancestry.of_run(tx.db, lead_id or host.parent_run_id).runs
    )
    if levels > limits.depth:
        what = "This agent may not delegate" if lead_id else "This task may not run a team of its own"
        raise RoostError("BUDGET_EXHAUSTED", f"{what}: teams.max_depth is {limits.depth}.")


def held_until(db: Database, host: Row) -> float:
    """The reset of a provider's limit that was met by it, or anywhere in the work that it is part of."""
    return max(each.held_until or 0 for each in Ancestry.of_host(db, host).hosts)


def is_held(tx: Transaction, host: Row) -> bool:
    return held_until(tx.db, host) > tx.now


def free_threads(db: Database, host: Row, limits: Limits, *, delegating: bool = False) -> int:
    in_use = db.one(stored.THREADS, root_id=host.root_id)
    on_machine = limits.machine - in_use.machine
    if delegating:
        return max(0, min(on_machine, limits.lead - in_use.lead))
    if host.kind != "team":
        return max(0, on_machine)
    # Of the leads that the machine's limit holds back, the one with the fewest threads goes first.
    others = [db.one(stored.THREADS, root_id=other).lead for other in db.values(stored.HUNGRY, root_id=host.root_id)]
    return max(0, min(on_machine, limits.lead - in_use.lead, *(fewer - in_use.lead + 1 for fewer in others)))


def check_seconds(tx: Transaction, standpoint: Standpoint) -> float:
    return kept_settings(tx, standpoint).goals.verify_timeout_seconds
