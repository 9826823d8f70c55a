"""Chores that come round daily."""

import trio

from ..engine import Chore, Engine
from ..transaction import Transaction

DAY = 24 * 3600


def again(tx: Transaction, chore: Chore, at: float) -> None:
    """Run a chore at this wall-clock time, and once a day besides, in case the clock is set back meanwhile."""
    tx.after_commit(tx.engine.schedule, chore, at)
    tx.after_commit(tx.engine.start_once, _after_a_day, chore)


async def _after_a_day(engine: Engine, chore: Chore) -> None:
    await trio.sleep(DAY)
    engine.schedule(chore)
