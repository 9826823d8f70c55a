"""When the daemon takes a backup."""

import time
from functools import partial

import trio

from ...storage import backups, events
from ...storage.database import StorageError
from ...storage.inspection import Damaged
from ..engine import Engine
from ..log import log
from ..transaction import Transaction

_HOUR = 3600
_DAY = 24 * _HOUR


def plan_backups(tx: Transaction) -> None:
    """At start. What earlier daemons changed shows in the time of the last event."""
    found = backups.listed(tx.db.path)
    taken_at = found[0].taken_at if found else 0
    is_behind = (tx.db.value(events.LAST_AT) or 0) > taken_at
    due = min(taken_at, tx.now) + _DAY if found else tx.now + _HOUR
    tx.after_commit(tx.engine.schedule, partial(_look, None if is_behind else tx.db.changes), due)


def _look(saved: int | None, tx: Transaction) -> None:
    """`saved` is the count of changes that the newest backup holds, if it holds all up to some count."""
    if tx.db.changes == saved:
        tx.after_commit(tx.engine.schedule, partial(_look, saved), tx.now + _DAY)
    else:
        tx.after_commit(tx.engine.start_once, _back_up)


async def _back_up(engine: Engine) -> None:
    saved, pause = engine.db.changes, _DAY
    try:
        await trio.to_thread.run_sync(backups.take, engine.db.path, "daily", abandon_on_cancel=True)
        log.info("backed up the database")
    except (OSError, StorageError, Damaged) as error:
        log.error("cannot back up %s: %s", engine.db.path, error)
        saved, pause = None, _HOUR
    engine.schedule(partial(_look, saved), time.time() + pause)
