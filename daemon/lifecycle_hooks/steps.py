"""How a background task takes its turns at the database."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import trio

from ...peers.protocol import RoostError
from ...storage.events import LAST_SEQ
from ..core.engine import Engine
from ..core.transaction import EVENTS, Job, Transaction

T = TypeVar("T")
_RETRY_SECONDS = 1.0


class _Step(Job):
    name = "a hook's step"
    deadline = math.inf

    def __init__(self, work: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self._work, self._args = work, args
        self.finished = trio.Event()
        self.outcome: Any = None

    def run(self, tx: Transaction) -> Any:
        return self._work(tx, *self._args)

    def finish(self, outcome: Any) -> None:
        self.outcome = outcome
        self.finished.set()


async def step(engine: Engine, work: Callable[..., T], *args: Any) -> T:
    """`work(tx, *args)`, once it has committed. A full disk or a broken file of settings only holds it up."""
    while True:
        engine.submit(job := _Step(work, args))
        await job.finished.wait()
        if not isinstance(job.outcome, RoostError):
            return job.outcome
        await trio.sleep(_RETRY_SECONDS)


async def next_event(engine: Engine, after: int) -> None:
    """It is woken inside the transaction of whoever made the event, so it does nothing there."""

    def park(tx: Transaction) -> None:
        if not job.was_parked and tx.db.value(LAST_SEQ) <= after:
            job.waits_for = (EVENTS,)

    engine.submit(job := _Step(park, ()))
    await job.finished.wait()
