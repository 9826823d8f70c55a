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
    """Whether a client was started, directly or not, by a lifecycle hook. The answer is cached for the connection."""
    if client.of_hook is None:
        client.of_hook = bool(HOOK_PROCESSES.of(tx.engine)) and _comes_from(client, HOOK_PROCESSES.of(tx.engine))
    return client.of_hook


def _comes_from(client: Client, known: dict[int, str]) -> bool:
    """Whether a client was started by one of the hook processes in `known`, which maps pids to process names.

    It was if it is one or descends from one, is in a Unix session that one leads, or names one in its environment. The
    last two find a process whose parent has exited.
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
    """If `is_caused`, mark the events emitted in this block as caused by a lifecycle hook.

    Marked events trigger no hooks, which keeps hooks from setting each other off in a loop.
    """
    before = tx.db.value(LAST_SEQ) if is_caused else None
    yield
    if is_caused:
        tx.db.run(stored.MARK_CAUSED, after=before)


def carry_out(call: Call, method: Method, params: Params) -> bytes:
    """Run a request's handler, and return its result as JSON.

    If a lifecycle hook sent the request, its events are marked to trigger no hooks, so that hooks cannot loop.
    """
    tx, client = call.tx, call.client
    if not (HOOK_PROCESSES.of(tx.engine) and is_hooks(tx, client)):
        return request_keys.carry_out(call, method, params)
    with unheard(tx):
        result = request_keys.carry_out(call, method, params)
    # Record the client, and any host that it starts, since they may later be impossible to trace back to the hook.
    for pid in (client.pid, vars(params).get("host") or 0):
        process = processes.identify(pid)
        if process and not is_known(tx, process):
            remember(tx, process)
    return result
