"""What happens when a host dies. Its processes are ended first, and only then is its work given up as lost."""

import sys
from functools import partial

import trio

from ...storage import runs as stored
from ...storage.runs import HostRecord, RunRecord
from ..core import processes
from ..core.engine import Engine
from ..core.log import log
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..sessions.run_markers import host_marker
from . import hosts

END_TREES = (sys.executable, "-P", "-m", "roost.peers.host.trees")
"""The command that ends every process with a given `ROOST_RUN` marker, and the trees of any pids given after that."""

DEAD_HOSTS = Slot[set[int]](lambda _: set())
"""The ids of the hosts that have died and are not yet given up. A request that one made just before may still come."""


def recover_hosts(tx: Transaction) -> None:
    """When the daemon starts, watch the hosts that an earlier daemon left working."""
    for host in tx.db.all(stored.LIVE_HOSTS):
        watch(tx, host)


def watch(tx: Transaction, host: HostRecord) -> None:
    """Watch for the death of a host's process, once this transaction has committed."""
    tx.after_commit(tx.engine.deaths.watch, host.process, host.id, partial(_mark_dead, tx.engine, host))


def _mark_dead(engine: Engine, host: HostRecord) -> None:
    """Note a host's death in memory at once, and schedule the ending of its processes and its work.

    A job that runs before the scheduled one could wake the host's last poll, which must then be given no work.
    """
    DEAD_HOSTS.of(engine).add(host.id)
    engine.schedule(partial(_after_death, host_id=host.id))


def _after_death(tx: Transaction, host_id: int) -> None:
    """Begin to end the processes of a host that has died, unless the host had finished its work."""
    host = tx.db.require(stored.hosts, host_id)
    if host.ended_at is None:
        leaders = [run.process for run in tx.db.all(stored.UNFINISHED, host_id=host_id) if run.process]
        pids = [str(processes.pid_of(leader)) for leader in leaders if processes.is_alive(leader)]
        tx.after_commit(tx.engine.start_once, _end_processes, host_id, host_marker(host), *pids)
    else:
        tx.after_commit(DEAD_HOSTS.of(tx.engine).discard, host_id)


async def _end_processes(engine: Engine, host_id: int, marker: str, *pids: str) -> None:
    """End what a dead host left running before its work is offered again, so that nothing runs twice at once."""
    log.warning("host %d died", host_id)
    try:
        await trio.run_process([*END_TREES, marker, *pids])
    finally:
        engine.schedule(partial(_give_up, host_id=host_id))


def _give_up(tx: Transaction, host_id: int) -> None:
    """End a dead host whose processes are gone. Its work then waits for the person to resume it."""
    tx.after_commit(DEAD_HOSTS.of(tx.engine).discard, host_id)
    host = tx.db.require(stored.hosts, host_id)
    if host.ended_at is not None:
        return
    # A host that was killed along with the run that submitted its work counts as stopped: nobody will resume it.
    if host.parent_run_id and _was_cut_short(tx, tx.db.require(stored.runs, host.parent_run_id)):
        hosts.stop_host(tx, host)
    hosts.end_host(tx, tx.db.require(stored.hosts, host_id), "lose")


def _was_cut_short(tx: Transaction, run: RunRecord) -> bool:
    """Whether a run or its host has failed or been stopped, which ends all the run's processes."""
    host = tx.db.require(stored.hosts, run.host_id)
    return run.state not in ("running", "succeeded") or host.state not in ("working", "done")
