"""A request follows a process. These are the ways in which one ends without being told to."""

import contextlib
import os
from functools import partial

import psutil
import trio

from ...peers.protocol import GRANTS_VARIABLE
from ...storage import resources as stored
from ...storage.database import Row
from ..core import processes
from ..core.engine import Engine
from ..core.transaction import Transaction
from . import news
from .dispatch import change, dispatch
from .ledger import marker

PLACE_KEPT_SECONDS = 600
# A command's wrapper reports a normal exit well within this, which saves the search for survivors.
_REPORT_SECONDS = 0.1


def follow(tx: Transaction, request: Row) -> None:
    tx.after_commit(tx.engine.when_dead, request.process, _after_death, request.id, request.process)


def recover_requests(tx: Transaction) -> None:
    """At start: grants and their order outlive a daemon."""
    for request in (request for request in tx.db.all(stored.LIVE) if not request.task_id):
        if request.state == "waiting" and not processes.is_alive(request.process):
            change(tx, request, "step aside")
        else:
            follow(tx, request)
    forget_places(tx)
    news.follow_settings(tx)


def step_aside(tx: Transaction, request: Row) -> Row:
    """The waiter has left. It holds up nobody, but a retry gets its place back."""
    tx.after_commit(tx.engine.schedule, forget_places, tx.now + PLACE_KEPT_SECONDS)
    # Once for all that leave together, as they do when a terminal closes.
    tx.after_commit(tx.engine.schedule, dispatch)
    return change(tx, request, "step aside")


def forget_places(tx: Transaction) -> None:
    for request in tx.db.all(stored.AWAY):
        if request.changed_at + PLACE_KEPT_SECONDS > tx.now:
            tx.after_commit(tx.engine.schedule, forget_places, request.changed_at + PLACE_KEPT_SECONDS)
            return
        change(tx, request, "cancel")


def release(tx: Transaction, request: Row) -> Row:
    request = change(tx, request, "release")
    dispatch(tx, request)
    return request


def _after_death(tx: Transaction, id: int, process: str) -> None:
    request = tx.db.one(stored.REQUEST_BY_ID, id=id)
    if not request:  # Pruned, long after it ended.
        return
    if request.state == "waiting" and request.process == process:
        step_aside(tx, request)
    elif request.state == "granted" and request.is_command and request.process == process:
        tx.after_commit(tx.engine.start_once, _await_report, id)


async def _await_report(engine: Engine, id: int) -> None:
    await trio.sleep(_REPORT_SECONDS)
    engine.schedule(partial(look_for_survivors, id=id))


def look_for_survivors(tx: Transaction, id: int) -> None:
    """The command was killed, or nobody can say that it was not. What is left of it holds the grant."""
    request = tx.db.one(stored.REQUEST_BY_ID, id=id)
    # Whoever waited in this place before may still report on its own command. A survivor may outlast the row.
    if request and request.state == "granted" and not processes.is_alive(request.process):
        sessions = (request.process_session, processes.pid_of(request.process))
        mark = None if request.tool else marker(request)
        tx.after_commit(tx.engine.start_once, _search, id, mark, sessions, request.created_at)


async def _search(engine: Engine, id: int, mark: str | None, sessions: tuple[int, ...], since: float) -> None:
    survivor = await trio.to_thread.run_sync(_survivor, mark, sessions, since, abandon_on_cancel=True)
    if survivor:
        engine.when_dead(survivor, look_for_survivors, id)
    else:
        engine.schedule(partial(_release_if_held, id=id))


def _survivor(mark: str | None, sessions: tuple[int, ...], since: float) -> str | None:
    """A process that has left the session, as a compiler's daemon does, holds nothing. An agent's have no mark."""
    seen: set[int] = set()
    # Listed again, since one may have forked and exited during the search.
    for _ in range(3):
        for pid in sorted(set(psutil.pids()) - seen):
            seen.add(pid)
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(pid) not in sessions:
                    continue
                if (not mark or _is_marked(psutil.Process(pid), mark, since)) and (name := processes.identify(pid)):
                    return name
    return None


def _is_marked(process: psutil.Process, mark: str, since: float) -> bool:
    if environment := process.environ():
        return mark in environment.get(GRANTS_VARIABLE, "").split()
    # macOS hides the environment of its own programs, such as sh. Then a new orphan in the session counts.
    is_orphan = process.ppid() == 1 or os.getsid(process.ppid()) != os.getsid(process.pid)
    return is_orphan and processes.started_at(process) >= since - processes.START_TICK_SECONDS


def _release_if_held(tx: Transaction, id: int) -> None:
    request = tx.db.one(stored.REQUEST_BY_ID, id=id)
    if request.state == "granted":
        release(tx, request)


def release_requests_of_session(tx: Transaction, peer: Row) -> None:
    own = [request for request in tx.db.all(stored.LIVE) if request.peer_id == peer.id and not request.is_command]
    for request in own:
        change(tx, request, "release" if request.state == "granted" else "cancel")
    if own:
        dispatch(tx, *own)
