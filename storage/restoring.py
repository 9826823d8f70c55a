"""Putting a backup in the database's place. Until the last step, a failure changes nothing."""

import contextlib
import os
import sqlite3

from .. import migrations
from . import backups, numbering
from .database import StorageError
from .inspection import Damaged, inspect

FAILURES = (OSError, StorageError, Damaged, migrations.MigrationFailed)


def restore(database: str, backup: backups.Backup) -> str | None:
    """Put a backup in the database's place. Returns the name under which the old file is kept, if there was one."""
    draft, kept = f"{database}.new", f"{database}.damaged-{backups.stamp()}"
    backups.copy(backup.path, draft)
    try:
        _prepare(draft, database)
    except BaseException:
        backups.discard(draft)
        raise
    # A link, so that at no moment is there no file under the name.
    with contextlib.suppress(FileNotFoundError):
        os.link(database, kept)
    for suffix in ("-wal", "-shm", "-journal"):
        with contextlib.suppress(FileNotFoundError):
            os.rename(database + suffix, kept + suffix)
    backups.put_in_place(draft, database)
    return kept if os.path.exists(kept) else None


def _prepare(draft: str, database: str) -> None:
    """Make the copy of a backup ready to serve: migrate it, skip the ids already used, and mark it as restored."""
    if inspect(draft, thorough=False) != migrations.revisions()[-1]:
        migrations.upgrade(draft)
    numbering.move_on(draft, database)
    with contextlib.closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA user_version=1")
    # A second repair must start from these ids, and not from the same backup's again.
    backups.take(draft, "daily")
