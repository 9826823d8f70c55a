"""One commit, shared by the jobs that arrived together.

Jobs are plain functions of the database and never await, so nothing sees a transaction half done. What
must happen outside the database is held until the commit, and is dropped with a job that fails.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from ..peers.protocol import RoostError
from ..storage.database import STATEMENT_FAULTS, StorageError
from ..storage.events import events
from .log import log_fault
from .values import iso

if TYPE_CHECKING:
    from .engine import Engine

EVENTS = "events"
"""Woken by every event."""


class Job:
    name = "a job"
    deadline = 0.0
    """When a parked job is answered anyway, on trio's clock."""
    waits_for: tuple[Hashable, ...] = ()
    """Set by `run` to be parked, and run again once one of these is woken."""
    done = False

    def run(self, tx: Transaction) -> Any:
        raise NotImplementedError

    def finish(self, outcome: Any) -> None:
        """After the commit, with the result or a RoostError."""
        raise NotImplementedError


class Suspended(Exception):
    """Undoes a job without finishing it. `resume` is called after the commit, and must submit it again."""

    def __init__(self, resume: Callable[[], None]) -> None:
        self.resume = resume


class Transaction:
    def __init__(self, engine: Engine, now: float) -> None:
        self.engine = engine
        self.db = engine.db
        self.now = now
        self._effects: list[Callable[[], object]] = []
        self._undo: list[Callable[[], object]] = []
        self._woken: dict[Hashable, None] = {}

    def after_commit(self, effect: Callable[..., object], *args: Any) -> None:
        self._effects.append(partial(effect, *args))

    def on_rollback(self, undo: Callable[..., object], *args: Any) -> None:
        self._undo.append(partial(undo, *args))

    def emit(self, type: str, project: str | None, /, **data: Any) -> None:
        """Record a state change. Events are watched by anyone on the machine, so they hold no users' text."""
        seq = self.db.insert(events, at=self.now, type=type, project=project, data=to_json(data).decode())
        self.wake(EVENTS)
        if self.engine.bus_is_watched:
            event = {"seq": seq, "type": type, "at": iso(self.now), "project": project, "data": data}
            self.after_commit(self.engine.bus.publish, b"event", event)

    def wake(self, key: Hashable) -> None:
        """Have the jobs parked on `key` run again in this transaction, after the current one."""
        if self.engine.parking.has(key):
            self._woken[key] = None

    def settle(self) -> None:
        """Run the woken jobs now."""
        while self._woken:
            key = next(iter(self._woken))
            del self._woken[key]
            for job in self.engine.parking.jobs(key):
                self._attempt(job)

    def run(self, job: Job) -> None:
        self._attempt(job)
        self.settle()

    def committed(self) -> None:
        for effect in self._effects:
            try:
                effect()
            except Exception as error:
                log_fault("an effect of a commit", error)

    def roll_back(self, effects: int = 0, undo: int = 0) -> None:
        del self._effects[effects:]
        while len(self._undo) > undo:
            self._undo.pop()()

    def _attempt(self, job: Job) -> None:
        if job.done:
            return
        parking = self.engine.parking
        if was_parked_on := parking.remove(job):
            self.on_rollback(parking.add, job, was_parked_on)
        job.waits_for = ()
        marks = len(self._effects), len(self._undo)
        self.db.savepoint()
        try:
            outcome = job.run(self)
        except Exception as error:
            if isinstance(error, StorageError) and not isinstance(error, STATEMENT_FAULTS):
                raise
            self.db.release(keep=False)
            self.roll_back(*marks)
            if isinstance(error, Suspended):
                self.after_commit(error.resume)
                return
            outcome = error if isinstance(error, RoostError) else self._fault(job, error)
        else:
            self.db.release(keep=True)
            if job.waits_for:
                parking.add(job, job.waits_for)
                self.on_rollback(parking.remove, job)
                return
        job.done = True
        self.on_rollback(setattr, job, "done", False)
        self.after_commit(job.finish, outcome)

    def _fault(self, job: Job, error: Exception) -> RoostError:
        log_fault(job.name, error)
        return RoostError("INTERNAL", f"Roost failed in {job.name} and changed nothing. See {self.engine.home.log}.")
