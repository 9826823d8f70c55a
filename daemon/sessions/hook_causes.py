"""Which events a lifecycle hook has caused. Those events set off no hook, so hooks cannot form a loop."""

import contextlib
import os
from collections.abc import Iterator

import psutil

from ...peers.protocol.hooks import HOOK_VARIABLE
from ...storage import lifecycle_hooks as stored
from ...storage.events import LAST_SEQ
from ..core import processes, request_keys
from ..core.call import Call, Client
from ..core.table import Method, Params
from ..core.transaction import Transaction
from ..core.wiring import Slot

_KEPT_AFTER_DEATH = 500

HOOK_PROCESSES = Slot[dict[int, str]](lambda _: {})
"""The processes that hooks have lately run in, by pid."""


def recall(tx: Transaction) -> None:
    """When a daemon starts, load the hooks' processes that earlier daemons recorded since the machine booted."""
    for row in tx.db.each(stored.PROCESSES, since=psutil.boot_time()):
        HOOK_PROCESSES.of(tx.engine)[processes.pid_of(row.process)] = row.process


def remember(tx: Transaction, process: str) -> None:
    """Record that a process belongs to a hook.

    The latest are kept even after their death, since what they left behind may still act.
    """
    known = HOOK_PROCESSES.of(tx.engine)
    tx.db.run(stored.ADD_PROCESS, process=process, at=tx.now)
    tx.after_commit(known.__setitem__, processes.pid_of(process), process)
    for pid, old in list(known.items())[:-_KEPT_AFTER_DEATH]:
        if not processes.is_alive(old):
            tx.db.run(stored.DROP_PROCESS, process=old)
            tx.after_commit(known.pop, pid, None)


def is_known(tx: Transaction, process: str) -> bool:
    """Whether this very process was recorded as a hook's."""
    return HOOK_PROCESSES.of(tx.engine).get(processes.pid_of(process)) == process


def is_hooks(tx: Transaction, client: Client) -> bool:
    """Whether a hook is behind a client. The answer is worked out once for each connection."""
    if client.of_hook is None:
        client.of_hook = bool(HOOK_PROCESSES.of(tx.engine)) and _comes_from(client, HOOK_PROCESSES.of(tx.engine))
    return client.of_hook


def _comes_from(client: Client, known: dict[int, str]) -> bool:
    """Whether a client descends from one of the `known` processes, is in a Unix session that one began, or has one's
    marker in its environment.
    """
    if not set(known.values()).isdisjoint((processes.identify(client.pid), *client.ancestors)):
        return True
    with contextlib.suppress(OSError, psutil.Error):
        leader = os.getsid(client.pid)
        if leader in known and processes.identify(leader) in (None, known[leader]):
            return True
        return psutil.Process(client.pid).environ().get(HOOK_VARIABLE) in known.values()
    return False


@contextlib.contextmanager
def unheard(tx: Transaction, is_caused: bool = True) -> Iterator[None]:
    """Mark the events that are emitted inside as caused by a hook, so that no hook gets them, if `is_caused`."""
    before = tx.db.value(LAST_SEQ) if is_caused else None
    yield
    if is_caused:
        tx.db.run(stored.MARK_CAUSED, after=before)


def carry_out(call: Call, method: Method, params: Params) -> bytes:
    """Carry out a request. If a hook made it, no hook gets its events."""
    tx, client = call.tx, call.client
    if not (HOOK_PROCESSES.of(tx.engine) and is_hooks(tx, client)):
        return request_keys.carry_out(call, method, params)
    with unheard(tx):
        result = request_keys.carry_out(call, method, params)
    # The process, and a host that it starts, can both outlive their tie to the hook.
    for pid in (client.pid, vars(params).get("host") or 0):
        process = processes.identify(pid)
        if process and not is_known(tx, process):
            remember(tx, process)
    return result
