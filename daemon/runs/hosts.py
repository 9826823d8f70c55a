"""The life of hosts and their runs. What the runs are for is up to each kind of `Work`."""

from collections.abc import Callable, Hashable
from typing import Any, Literal, Protocol

from ...storage import runs as stored
from ...storage import sessions
from ...storage.database import Row
from ...storage.runs import OWN_RUNNER
from ..core import processes
from ..core.call import Call
from ..core.transaction import Transaction
from ..core.values import Ids
from ..core.wiring import Slot
from ..notices import board
from ..sessions import presence
from ..sessions.ancestry import Ancestry
from . import budgets, logs
from .limits import is_held
from .models import HOST_LIFECYCLE, IDS, RUN_LIFECYCLE, Command, Sequel, TurnReport, Worktree

THREADS = "threads"
"""Woken when a thread may have become free."""


class Work(Protocol):
    def advance(self, call: Call, host: Row) -> tuple[Hashable, ...]:
        """Start the runs that can start, or end the host. Gives the keys that could let more start."""
        ...

    def command(self, tx: Transaction, host: Row, run: Row) -> Command: ...

    def worktree(self, tx: Transaction, host: Row, run: Row) -> Worktree: ...

    def after_turn(self, call: Call, host: Row, run: Row, turn: TurnReport) -> Sequel: ...

    def runner_failed(self, tx: Transaction, host: Row, run: Row) -> None:
        """Stop this run, and all else that needs its runner."""
        ...

    def is_accepted(self, tx: Transaction, run: Row) -> bool: ...

    def subject(self, tx: Transaction, run: Row) -> str: ...

    def run_ended(self, tx: Transaction, host: Row, run: Row) -> None: ...

    def host_ended(self, tx: Transaction, host: Row) -> None: ...


WORK = Slot[dict[str, Work]]()
"""By the kind of host."""
WHEN_AGENT_ENDS = Slot[list[Callable[[Transaction, Row], None]]]()


def changes(host_id: int) -> tuple[str, int]:
    """Woken when a host or one of its runs changes state."""
    return ("host", host_id)


def ending(host_id: int) -> tuple[str, int]:
    """Woken when a host has ended."""
    return ("ending", host_id)


def output(run_id: int) -> tuple[str, int]:
    """Woken when a run's log grows or the run ends."""
    return ("output", run_id)


def find(call: Call, kind: str, ids: Ids, id: str) -> Row:
    host = call.db.one(stored.HOST_BY_ID, id=ids.read(id))
    if not host or host.kind != kind or host.project_id != call.caller.project_id:
        raise ids.unknown(id)
    return host


def wait_for_end(call: Call, host: Row, *or_for: Hashable) -> None:
    """A run that waits for work that it submitted lends that work its thread, or both could wait for ever."""
    if call.wait_for(ending(host.id), *or_for) and host.detached and host.parent_run_id == (call.caller.run_id or 0):
        call.db.update(stored.hosts, host, detached=False)
        call.tx.wake(THREADS)


def leave_threads(tx: Transaction, host: Row) -> None:
    """It can start nothing now, so other leads need not stand back for it."""
    if host.hungry:
        tx.db.update(stored.hosts, host, hungry=None)
        tx.wake(THREADS)


def stop_host(tx: Transaction, host: Row) -> None:
    """Ask it to end its processes. It is `stopped` once they are gone."""
    if HOST_LIFECYCLE.allows(host.state, "stop"):
        leave_threads(tx, host)
        announce(tx, tx.db.update(stored.hosts, host, state=HOST_LIFECYCLE.after(host.state, "stop", "the host")))


def hold(tx: Transaction, host: Row, until: float) -> None:
    """Have it start nothing more before this time, nor any work that it is part of."""
    for each in Ancestry.of_host(tx.db, host).hosts:
        tx.db.update(stored.hosts, each, held_until=max(until, each.held_until or 0))
    for each in tx.db.all(stored.LIVE_HOSTS):
        if is_held(tx, each):
            leave_threads(tx, each)
    tx.after_commit(tx.engine.schedule, look_again, until)


def look_again(tx: Transaction) -> None:
    """When a hold or a budget of time has ended, or now ends at another time. Each poll plans the next look."""
    for host in tx.db.all(stored.LIVE_HOSTS):
        tx.wake(changes(host.id))


def end_host(tx: Transaction, host: Row, action: Literal["finish", "lose"] = "finish") -> None:
    state = HOST_LIFECYCLE.after(host.state, action, "the host")
    host = tx.db.update(stored.hosts, host, state=state, ended_at=tx.now)
    for run in tx.db.all(stored.UNFINISHED, host_id=host.id):
        end_run(tx, host, run, "interrupted" if state == "lost" else "stopped", None, logs.tail(tx.engine.home, run.id))
    WORK.of(tx.engine)[host.kind].host_ended(tx, host)
    board.withdraw(tx, f"host:{host.id}")
    announce(tx, host)
    tx.wake(ending(host.id))
    presence.end_sessions_of(tx, host.process, "died" if action == "lose" else "goodbye")


def announce(tx: Transaction, host: Row) -> None:
    tx.emit(f"host_{host.state}", host.project, kind=host.kind, peer=host.peer, pid=processes.pid_of(host.process))
    tx.wake(changes(host.id))


def start_run(tx: Transaction, host: Row, attempt: int, runner: str | None, **subject: Any) -> int:
    if runner:
        subject |= {"runner": runner, "model": True}
    if runner == OWN_RUNNER and not (subject.get("task_id") or subject.get("parent_id")):
        subject.setdefault("budget", "{}")
        if goal_id := subject.get("goal_id"):
            earlier = [run for run in tx.db.all(stored.OF_GOAL, id=goal_id) if run.host_id == host.id]
            subject["spent_before"] = budgets.spent_until(earlier[-1]) if earlier else None
    id = tx.db.insert(stored.runs, host_id=host.id, attempt=attempt, state="running", started_at=tx.now, **subject)
    tx.emit("run_running", host.project, id=IDS.show(id))
    tx.wake(changes(host.id))
    return id


def stop_run(tx: Transaction, run: Row, project: str) -> None:
    if RUN_LIFECYCLE.allows(run.state, "stop"):
        tx.db.update(stored.runs, run, state=RUN_LIFECYCLE.after(run.state, "stop", "the run"))
        tx.emit("run_stopping", project, id=IDS.show(run.id))
        tx.wake(changes(run.host_id))
        for child in tx.db.all(stored.CHILDREN, id=run.id):
            stop_run(tx, child, project)


def end_run(tx: Transaction, host: Row, run: Row, how: str, exit_code: int | None, last_output: str) -> None:
    for child in tx.db.all(stored.CHILDREN, id=run.id) if run.runner == OWN_RUNNER else ():
        end_run(tx, host, child, "interrupted" if how == "interrupted" else "stopped", None, "")
    state = RUN_LIFECYCLE.after(run.state, how, "the run")
    run = tx.db.update(stored.runs, run, state=state, ended_at=tx.now, exit_code=exit_code, output=last_output)
    tx.emit(f"run_{state}", host.project, id=IDS.show(run.id), exit_code=exit_code)
    if run.peer_id and (peer := tx.db.one(sessions.BY_ID, id=run.peer_id)).session:
        presence.end_session(tx, peer, "goodbye")
    for let_go in WHEN_AGENT_ENDS.of(tx.engine) if run.runner else ():
        let_go(tx, run)
    if not run.parent_id:
        WORK.of(tx.engine)[host.kind].run_ended(tx, host, run)
    for key in (THREADS, changes(host.id), output(run.id)):
        tx.wake(key)
