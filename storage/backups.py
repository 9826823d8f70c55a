"""Copies of the database, in `backups/` beside it. A copy takes its name only once it is whole and found sound."""

import contextlib
import errno
import os
import shutil
import sqlite3
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from .database import StorageError
from .inspection import Damaged, UnusableDatabase, inspect, reading

Kind = Literal["daily", "upgrade"]
_KEPT: dict[Kind, int] = {"daily": 7, "upgrade": 3}
_DAY = 24 * 3600
_SPARE_BYTES = 16 << 20
_STAMP = "%Y%m%dT%H%M%S.%f%z"


class Backup(NamedTuple):
    taken_at: float
    kind: Kind
    path: str

    @property
    def is_ahead(self) -> bool:
        """Whether the backup was taken while the clock was far ahead, so that it is older than its name says."""
        return self.taken_at > time.time() + _DAY


def _folder(database: str) -> Path:
    return Path(database).with_name("backups")


def stamp() -> str:
    """The present time, as it is written in a file's name."""
    return datetime.fromtimestamp(time.time(), UTC).strftime(_STAMP).replace("+0000", "Z")


def listed(database: str) -> list[Backup]:
    """A database's backups, newest first."""
    found = []
    for kind in _KEPT:
        for file in _folder(database).glob(f"*-{kind}.db"):
            with contextlib.suppress(ValueError):
                taken = datetime.strptime(file.name.removesuffix(f"-{kind}.db"), _STAMP)
                found.append(Backup(taken.timestamp(), kind, str(file)))
    return sorted(found, key=lambda backup: (backup.is_ahead, -backup.taken_at))


def newest_sound(database: str) -> Backup | None:
    """The newest backup that passes a thorough inspection, or None."""
    for backup in listed(database):
        with contextlib.suppress(Damaged, UnusableDatabase, OSError, StorageError):
            inspect(backup.path)
            return backup
    return None


def take(database: str, kind: Kind) -> None:
    """Back up the database while the daemon keeps writing, and delete the oldest backups of this kind."""
    folder = _folder(database)
    folder.mkdir(0o700, exist_ok=True)
    name, draft = folder / f"{stamp()}-{kind}.db", str(folder / "draft")
    copy(database, draft)
    put_in_place(draft, str(name))
    # By name, a copy from before the clock was set back a little would pass for newer than this one.
    others = [each for each in listed(database) if each.kind == kind and each.path != str(name)]
    for old in others[_KEPT[kind] - 1 :]:
        os.unlink(old.path)


def copy(source: str, draft: str) -> None:
    """Copy one snapshot of a database to `draft`, and inspect the copy. A failure leaves no draft behind."""
    discard(draft)
    # A copy that fills the disk would have the daemon's own writes fail meanwhile.
    if shutil.disk_usage(os.path.dirname(draft)).free < os.path.getsize(source) + _SPARE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    try:
        Path(draft).touch(0o600)
        with reading(source) as original, contextlib.closing(sqlite3.connect(draft)) as duplicate:
            duplicate.execute("PRAGMA fullfsync=ON")
            original.backup(duplicate)
            # So that it is one file, and stays one when it is read.
            duplicate.execute("PRAGMA journal_mode=DELETE")
        inspect(draft)
    except BaseException:
        discard(draft)
        raise


def discard(draft: str) -> None:
    """Delete a database with its journals."""
    for suffix in ("", "-journal", "-wal", "-shm"):
        Path(draft + suffix).unlink(missing_ok=True)


def put_in_place(draft: str, path: str) -> None:
    """Rename a file, and make the new name durable."""
    os.rename(draft, path)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def explain_damage(database: str, cause: Damaged) -> str:
    """Tell the user that the database is damaged, and how to go on."""
    if found := listed(database):
        way = f"`roost repair` restores a backup. The newest is {found[0].path}."
    else:
        way = "There is no backup for `roost repair` to restore. Move it and its -wal file away to start afresh."
    return f"The database {database} is damaged ({cause}) and was left untouched. {way}"
