"""When a host dies, its processes are ended first, and only then is its work given up."""

import sys
from functools import partial

import trio

from ...storage import runs as stored
from ...storage.database import Row
from ..core import processes
from ..core.engine import Engine
from ..core.log import log
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..sessions.run_markers import host_marker
from . import hosts

END_TREES = (sys.executable, "-P", "-m", "roost.peers.host.trees")


DEAD_HOSTS = Slot[set[int]](lambda _: set())
"""The hosts that have died and are not yet given up as lost. A request that one made just before may still come."""


def recover_hosts(tx: Transaction) -> None:
    """At start: watch the hosts that an earlier daemon left working."""
    for host in tx.db.all(stored.LIVE_HOSTS):
        watch(tx, host)


def watch(tx: Transaction, host: Row) -> None:
    tx.after_commit(tx.engine.deaths.watch, host.process, host.id, partial(_mark_dead, tx.engine, host))


def _mark_dead(engine: Engine, host: Row) -> None:
    """At once, since any job that runs before the chore could wake its last request."""
    DEAD_HOSTS.of(engine).add(host.id)
    engine.schedule(partial(_after_death, host_id=host.id, marker=host_marker(host)))


def _after_death(tx: Transaction, host_id: int, marker: str) -> None:
    if tx.db.get(stored.hosts, host_id).ended_at is None:
        leaders = [run.process for run in tx.db.all(stored.UNFINISHED, host_id=host_id) if run.process]
        pids = [str(processes.pid_of(leader)) for leader in leaders if processes.is_alive(leader)]
        tx.after_commit(tx.engine.start_once, _clear_up, host_id, marker, *pids)
    else:
        tx.after_commit(DEAD_HOSTS.of(tx.engine).discard, host_id)


async def _clear_up(engine: Engine, host_id: int, marker: str, *pids: str) -> None:
    """End what a dead host left running before its work is offered again, so that nothing runs twice at once."""
    log.warning("host %d died", host_id)
    try:
        await trio.run_process([*END_TREES, marker, *pids])
    finally:
        engine.schedule(partial(_lose, host_id=host_id))


def _lose(tx: Transaction, host_id: int) -> None:
    tx.after_commit(DEAD_HOSTS.of(tx.engine).discard, host_id)
    host = tx.db.one(stored.HOST_BY_ID, id=host_id)
    if host.ended_at is not None:
        return
    # It was ended with the run that it belongs to, and nobody is waiting to resume it.
    if host.parent_run_id and _was_ended(tx, tx.db.get(stored.runs, host.parent_run_id)):
        hosts.stop_host(tx, host)
    hosts.end_host(tx, tx.db.one(stored.HOST_BY_ID, id=host_id), "lose")


def _was_ended(tx: Transaction, run: Row) -> bool:
    host_state = tx.db.get(stored.hosts, run.host_id).state
    return run.state not in ("running", "succeeded") or host_state not in ("working", "done")
