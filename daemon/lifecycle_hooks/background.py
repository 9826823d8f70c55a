"""How a hook's background task uses the database: by jobs on the daemon's one writer, which it waits for."""

import math
from collections.abc import Callable
from typing import Generic, TypeVar, TypeVarTuple

import trio

from ...peers.protocol import RoostError
from ...storage.events import LAST_SEQ
from ..core.engine import Engine
from ..core.transaction import EVENTS, Job, Transaction

T = TypeVar("T")
Args = TypeVarTuple("Args")
_RETRY_SECONDS = 1.0


class _AwaitedJob(Job, Generic[T]):
    """A job whose outcome a task can wait for."""

    name = "a hook's step"
    deadline = math.inf
    result: T
    """What the work returned when it last ran. It has committed once `finished` is set, unless `failed` is."""
    failed = False

    def __init__(self, work: Callable[[Transaction], T]) -> None:
        self._work = work
        self.finished = trio.Event()

    def run(self, tx: Transaction) -> None:
        self.result = self._work(tx)

    def finish(self, outcome: object) -> None:
        self.failed = isinstance(outcome, RoostError)
        self.finished.set()


async def transact(engine: Engine, work: Callable[[Transaction, *Args], T], *args: *Args) -> T:
    """Run `work(tx, *args)`, and return its result once that has committed.

    A failure, such as a full disk or a broken settings file, is retried until it has passed.
    """
    while True:
        job = _AwaitedJob(lambda tx: work(tx, *args))
        engine.submit(job)
        await job.finished.wait()
        if not job.failed:
            return job.result
        await trio.sleep(_RETRY_SECONDS)


async def wait_for_event(engine: Engine, after: int) -> None:
    """Wait until the log has an event later than `after`."""

    def park(tx: Transaction) -> None:
        # The job is woken inside the transaction that made the event, so it does no work then.
        if not job.was_parked and tx.db.value(LAST_SEQ) <= after:
            job.waits_for = (EVENTS,)

    job = _AwaitedJob(park)
    engine.submit(job)
    await job.finished.wait()
