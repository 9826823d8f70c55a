"""Daily backups. The daemon keeps no state for them, since the backups' files say when the last was taken."""

import time
from functools import partial

import trio

from ...storage import backups, events
from ...storage.database import StorageError
from ...storage.inspection import Damaged
from ..core.engine import Engine
from ..core.log import log
from ..core.transaction import Transaction
from ..notices import board

_HOUR = 3600
DAY = 24 * _HOUR
_NOTICE_SUBJECT = "backup"


def plan_backups(tx: Transaction) -> None:
    """Start the daily backups.

    A new home gets its first backup an hour after its first event, however often the daemon restarts.
    """
    if backups.listed(tx.db.path):
        _back_up_if_due(tx)
    else:
        first = tx.db.one(events.FIRST, after=0, end=tx.db.value(events.LAST_SEQ), project=None, limit=1)
        tx.after_commit(tx.engine.schedule, _back_up_if_due, min(first.at if first else tx.now, tx.now) + _HOUR)


def _back_up_if_due(tx: Transaction) -> None:
    """Start a backup if the last is a day old and something has happened since, and set the timer for the next."""
    taken_at = next((each.taken_at for each in backups.listed(tx.db.path) if not each.is_ahead), 0)
    if tx.now < taken_at + DAY:
        tx.after_commit(tx.engine.schedule, _back_up_if_due, taken_at + DAY)
        return
    tx.after_commit(tx.engine.schedule, _back_up_if_due, tx.now + DAY)
    if (tx.db.value(events.LAST_AT) or 0) > taken_at:
        tx.after_commit(tx.engine.start_once, _back_up)


async def _back_up(engine: Engine) -> None:
    """Take a backup in a thread. A failure is a notice to the person until a retry, an hour later, succeeds."""
    try:
        await trio.to_thread.run_sync(backups.take, engine.db.path, "daily", abandon_on_cancel=True)
    except (OSError, StorageError, Damaged) as error:
        log.error("cannot back up %s: %s", engine.db.path, error)
        cause = getattr(error, "strerror", None) or error
        text = f"The database could not be backed up ({cause}). Roost tries again each hour; `roost doctor` checks it."
        engine.schedule(partial(board.post, project_id=None, kind="backup_failed", about=_NOTICE_SUBJECT, text=text))
        engine.schedule(_back_up_if_due, time.time() + _HOUR)
    else:
        log.info("backed up the database")
        engine.schedule(partial(board.withdraw, about=_NOTICE_SUBJECT))
