"""Pruning old history.

Age is counted in days of use, each of which leaves a mark, and not read off the clock. However far the clock jumps,
or however long the machine was off, that is one day.
"""

import json
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psutil
import trio

from ...storage import pruning as stored
from ...storage.database import Row
from ...storage.events import LAST_SEQ
from ...storage.numbering import run_files
from ..config.overrides import Overrides
from ..config.resolver import RESOLVER
from ..core import request_keys
from ..core.engine import Engine
from ..core.log import log
from ..core.transaction import Transaction
from ..core.values import iso
from .daily import DAY

_KEY_DAYS = 2
"""The latest may be a jump of the clock, and a retry must still find a key of a day before."""
_BATCH_ROWS = 250
_BATCH_BYTES = 512 * 1024
_PAUSE_SECONDS = 0.01


def count_day(tx: Transaction) -> None:
    """At start and daily. A day on which nothing happened writes nothing."""
    tx.db.run(stored.DROP_DAYS_AFTER, at=tx.now + DAY)  # Made while the clock was ahead.
    latest, seq = tx.db.one(stored.LATEST_DAYS), tx.db.value(LAST_SEQ)
    is_due = not latest or tx.now >= latest.at + DAY
    if is_due and seq > (latest.seq if latest else 0):
        last_ids = {rule.table: tx.db.value(rule.last_id) or 0 for rule in stored.rules()}
        last_ids["runs"] = tx.db.value(stored.LAST_RUN) or 0
        tx.db.insert(stored.days, at=tx.now, seq=seq, last_ids=last_ids)
    tx.after_commit(tx.engine.schedule, count_day, (tx.now if is_due else latest.at) + DAY)
    for day in tx.db.all(stored.LATEST_DAYS)[_KEY_DAYS:][:1]:
        tx.after_commit(tx.engine.schedule, partial(request_keys.prune, before=day.at))
    if latest and (horizon := _horizon(tx)):
        tx.db.run(stored.DROP_DAYS_BEFORE, id=horizon.id - _KEY_DAYS)
        tx.db.run(stored.DROP_HOOK_PROCESSES, before=min(horizon.at, psutil.boot_time()))
        tx.after_commit(tx.engine.schedule, partial(_prune_rows, horizon=horizon))


def _horizon(tx: Transaction) -> Row:
    """The latest mark that is old enough and that every hook has passed. None without usable settings."""
    no_overrides = Overrides(None, None, {}, []).store()
    nowhere: Any = SimpleNamespace(project_id=0, workspace=tx.engine.home.path, overrides=no_overrides)
    if not (settings := RESOLVER.of(tx.engine).resolve(nowhere).in_force):
        return None
    cursor, old = tx.db.value(stored.SLOWEST_HOOK), tx.db.all(stored.LATEST_DAYS)[settings.history.keep_days :]
    return next((day for day in old if cursor is None or day.seq <= cursor), None)


def _prune_rows(tx: Transaction, horizon: Row, table: int = 0, after: int = 0) -> None:
    """One batch, which shares its commit with whatever requests are waiting."""
    if table == len(stored.rules()):
        tx.after_commit(tx.engine.start_once, _prune_logs, horizon)
        return
    rule, end, size = stored.rules()[table], after, 0
    bound = horizon.last_ids.get(rule.table, 0)
    for count, row in enumerate(tx.db.each(rule.page, after=after, end=bound), 1):
        end, size = row.id, size + row.size
        if count == _BATCH_ROWS or size >= _BATCH_BYTES:
            break
    for drop in rule.drops:
        tx.db.run(drop, after=after, end=end, before=horizon.at)
    following = {"table": table, "after": end} if end > after else {"table": table + 1}
    tx.after_commit(tx.engine.schedule, partial(_prune_rows, horizon=horizon, **following), tx.now + _PAUSE_SECONDS)


async def _prune_logs(engine: Engine, horizon: Row) -> None:
    """The files lead, since a run's row stays for good."""
    files = await trio.to_thread.run_sync(run_files, engine.db.path, abandon_on_cancel=True)
    last = horizon.last_ids["runs"]
    ids = [id for id in files if id <= last]
    for start in range(0, len(ids), _BATCH_ROWS):
        batch = json.dumps(ids[start : start + _BATCH_ROWS])
        spent = engine.db.values(stored.spent_runs(), ids=batch, before=horizon.at)
        await trio.to_thread.run_sync(_remove, [path for run in spent for path in files[run]])
    log.info("pruned the history up to %s", iso(horizon.at))


def _remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
