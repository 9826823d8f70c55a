"""Ending requests: on demand, or when the process or the session behind one is gone."""

import contextlib
import os
from functools import partial

import psutil
import trio

from ...peers.protocol import GRANTS_VARIABLE
from ...storage import resources as stored
from ...storage.resources import ResourceRequestRecord
from ...storage.sessions import PeerRecord
from ..core import processes
from ..core.engine import Engine
from ..core.transaction import Transaction
from . import news
from .dispatch import change, dispatch
from .views import marker

PLACE_KEPT_SECONDS = 600
_REPORT_SECONDS = 0.1
"""`roost run` reports its command's normal exit well within this time, which saves the search for survivors."""


def release(tx: Transaction, grant: ResourceRequestRecord) -> ResourceRequestRecord:
    """End a grant, and pass its units on."""
    released = change(tx, grant, "release")
    dispatch(tx, released)
    return released


def end_all(tx: Transaction, live: list[ResourceRequestRecord]) -> None:
    """Release those of these requests that are granted, and cancel those that are waiting."""
    for request in live:
        change(tx, request, "release" if request.state == "granted" else "cancel")
    if live:
        dispatch(tx, *live)


def release_requests_of_session(tx: Transaction, peer: PeerRecord) -> None:
    """End a peer's own requests when its session ends. Those of its commands go on."""
    end_all(tx, [each for each in tx.db.all(stored.LIVE) if each.peer_id == peer.id and not each.is_command])


def step_aside(tx: Transaction, request: ResourceRequestRecord) -> ResourceRequestRecord:
    """Put a request in the state `away`, because its process has stopped waiting.

    It then holds up nobody. A retry within `PLACE_KEPT_SECONDS` gets its place in the queue back.
    """
    tx.after_commit(tx.engine.schedule, _forget_places, tx.now + PLACE_KEPT_SECONDS)
    # Scheduled, so that it runs once for all that leave together, as they do when a terminal closes.
    tx.after_commit(tx.engine.schedule, dispatch)
    return change(tx, request, "step aside")


def _forget_places(tx: Transaction) -> None:
    """Cancel the requests whose waiter left and has not retried in `PLACE_KEPT_SECONDS`. Set a timer for the next."""
    for request in tx.db.all(stored.AWAY):
        if request.changed_at + PLACE_KEPT_SECONDS > tx.now:
            tx.after_commit(tx.engine.schedule, _forget_places, request.changed_at + PLACE_KEPT_SECONDS)
            return
        change(tx, request, "cancel")


def recover_requests(tx: Transaction) -> None:
    """Take up the requests that an earlier daemon left, keeping their order. A task's request follows no process."""
    for request in tx.db.all(stored.LIVE):
        if request.task_id:
            continue
        if request.state == "waiting" and not processes.is_alive(request.process):
            change(tx, request, "step aside")
        else:
            follow(tx, request)
    _forget_places(tx)
    news.follow_settings(tx)


def follow(tx: Transaction, request: ResourceRequestRecord) -> None:
    """Watch for the death of a request's process."""
    tx.after_commit(tx.engine.when_dead, request.process, _after_death, request.id, request.process)


def _after_death(tx: Transaction, id: int, process: str) -> None:
    """React to the death of a request's process: a waiter steps aside, and a command's grant begins to end."""
    request = tx.db.get(stored.requests, id)
    if not request or request.process != process:  # It was pruned, or a retry has taken its place.
        return
    if request.state == "waiting":
        step_aside(tx, request)
    elif request.state == "granted" and request.is_command:
        tx.after_commit(tx.engine.start_once, _await_report, id)


async def _await_report(engine: Engine, id: int) -> None:
    """Give `roost run` time to report a normal exit, and then treat the command as killed if it still has its grant."""
    await trio.sleep(_REPORT_SECONDS)
    engine.schedule(partial(release_after_survivors, id=id))


def release_after_survivors(tx: Transaction, id: int) -> None:
    """Release the grant of a command that may have been killed, once no process that it started is left."""
    request = tx.db.get(stored.requests, id)
    # An earlier waiter in this place may report on its own command, so the grant's process must really be dead.
    if request and request.state == "granted" and not processes.is_alive(request.process):
        session_ids = (request.process_session, processes.pid_of(request.process))
        mark = None if request.tool else marker(request)
        tx.after_commit(tx.engine.start_once, _follow_survivor, id, mark, session_ids, request.created_at)


async def _follow_survivor(
    engine: Engine, id: int, mark: str | None, session_ids: tuple[int | None, int], since: float
) -> None:
    """Wait for a process that a killed command has left running to die. If there is none, release the grant."""
    survivor = await trio.to_thread.run_sync(_find_survivor, mark, session_ids, since, abandon_on_cancel=True)
    if survivor:
        engine.when_dead(survivor, release_after_survivors, id)
    else:
        engine.schedule(partial(_release_if_granted, id=id))


def _find_survivor(mark: str | None, session_ids: tuple[int | None, int], since: float) -> str | None:
    """Return a process that a killed command has left running in one of these Unix sessions, if there is one.

    A process that has left the session, as a compiler's daemon does, holds nothing. Descent is told by the grant's
    marker. An agent's command has no marker, so there every process of the session counts.
    """
    seen: set[int] = set()
    # The processes are listed again, since one may have forked and exited during the search.
    for _ in range(3):
        for pid in sorted(set(psutil.pids()) - seen):
            seen.add(pid)
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(pid) not in session_ids:
                    continue
                if (not mark or _is_marked(psutil.Process(pid), mark, since)) and (name := processes.identify(pid)):
                    return name
    return None


def _is_marked(process: psutil.Process, mark: str, since: float) -> bool:
    """Whether a process has a grant's marker in its environment.

    macOS hides the environment of its own programs, such as sh. Then an orphan that began after `since` counts.
    """
    if environment := process.environ():
        return mark in environment.get(GRANTS_VARIABLE, "").split()
    is_orphan = process.ppid() == 1 or os.getsid(process.ppid()) != os.getsid(process.pid)
    return is_orphan and processes.started_at(process) >= since - processes.START_TICK_SECONDS


def _release_if_granted(tx: Transaction, id: int) -> None:
    request = tx.db.get(stored.requests, id)
    if request and request.state == "granted":
        release(tx, request)
