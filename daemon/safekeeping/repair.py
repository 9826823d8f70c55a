"""Restoring a backup.

No daemon can serve a damaged database, so this runs in the command that asks, under the daemon's lock, as
`daemon run` does. Only that process has the terminal to ask on, and the ancestry that tells a person from a model.
"""

import contextlib
import os
import re
from collections.abc import Iterator

from ...peers.protocol import RoostError
from ...peers.protocol.home import Home
from ...peers.protocol.products import PRODUCTS
from ...storage import backups, restoring
from ...storage.inspection import Damaged, UnusableDatabase, inspect, salvage
from ..core import processes
from ..core.lock import take_lock

_MARKS_OF_AGENTS = ("ROOST_RUN", *(product.command_marker for product in PRODUCTS.values()))
"""Set for the commands of a run or an agent product, whose session the database may no longer be able to name."""


@contextlib.contextmanager
def _as_roost_errors(home: Home) -> Iterator[None]:
    """Turn a failure of the disk or the database into a RoostError that names the file."""
    try:
        yield
    except UnusableDatabase as error:
        raise RoostError("STORAGE_FAILED", str(error)) from None
    except restoring.FAILURES as error:
        raise RoostError("STORAGE_FAILED", f"Cannot repair {home.database}: {error}.") from None


def choose(home: Home) -> backups.Backup:
    """Return the backup that a repair would restore.

    Raise RoostError if a model is asking, the database is sound, no backup is, or a host is still running.
    """
    with _as_roost_errors(home):
        backup = backups.newest_sound(home.database)
        _refuse_a_model([home.database, *([backup.path] if backup else [])])
        with contextlib.suppress(Damaged, FileNotFoundError):
            inspect(home.database)
            raise RoostError("INVALID_STATE", f"The database {home.database} is sound, so there is nothing to repair.")
    if not backup:
        afresh = "To start afresh, move roost.db, its -wal file and the folder `backups` away."
        raise RoostError("NOT_FOUND", f"{home.path} has no sound backup. Nothing was changed. {afresh}")
    hosts = _living_processes([home.database, backup.path], "SELECT process FROM hosts WHERE ended_at IS NULL")
    if pids := " ".join(str(processes.pid_of(host)) for host in sorted(hosts)):
        raise RoostError(
            "INVALID_STATE",
            f"A team, worker or agent is still running, and could repeat its work. End it first: `kill {pids}`.",
        )
    return backup


def restore(home: Home, backup: backups.Backup) -> str | None:
    """Replace the damaged database with a backup, and return the damaged file's new name. No daemon may be running."""
    with _as_roost_errors(home), open(take_lock(home)):
        if choose(home) != backup:
            raise RoostError("INVALID_STATE", "The backups have changed meanwhile. Run `roost repair` again.")
        return restoring.restore(home.database, backup)


def _refuse_a_model(databases: list[str]) -> None:
    """Raise if this process runs under an agent, judging by its environment and by the sessions in these databases."""
    models = _living_processes(databases, "SELECT process FROM peers WHERE model")
    if any(map(os.environ.get, _MARKS_OF_AGENTS)) or models.intersection(processes.ancestors(os.getpid())):
        raise RoostError("NOT_ALLOWED", "Only the person can restore a backup, from a terminal outside any agent.")


def _living_processes(databases: list[str], query: str) -> set[str]:
    """Run a query for processes on whatever can be read of these databases, and return those that are alive."""
    named = {str(process) for path in databases for process in salvage(path, query)}
    return {process for process in named if re.fullmatch("[0-9]{1,9}:.*", process) and processes.is_alive(process)}
