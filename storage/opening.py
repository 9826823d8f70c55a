"""Opening the database: a new one is made, an older one migrated, a newer or damaged one left untouched."""

import contextlib
import os
import sqlite3
import sys
import time

from sqlalchemy.schema import CreateIndex, CreateTable

from .. import migrations
from . import backups, numbering
from .database import DIALECT, Database, StorageError
from .inspection import Damaged, UnusableDatabase, inspect
from .schema import metadata


def open_database(path: str) -> Database:
    """Open the database. Create it if it is missing, or back it up and migrate it if its format is older.

    Raises UnusableDatabase, with advice for the user, if it is damaged, too new or unreadable.
    """
    try:
        if not os.path.lexists(path):
            _create(path)
        elif inspect(path, thorough=False) != migrations.revisions()[-1]:
            backups.take(path, "upgrade")
            _upgrade(path)
        return Database(path)
    except Damaged as cause:
        raise UnusableDatabase(backups.explain_damage(path, cause)) from cause
    except (OSError, StorageError, migrations.MigrationFailed) as error:
        raise UnusableDatabase(f"Cannot open the database {path}: {error}.") from error


def _upgrade(path: str) -> None:
    """Migrate the database to the current format, in a child process."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # In a child, or Alembic's 11 MB would stay for the daemon's whole life.
    # macOS's system libraries may crash in a fork of a process that has used them.
    context = multiprocessing.get_context("spawn" if sys.platform == "darwin" else "fork")
    with ProcessPoolExecutor(1, context) as child:
        child.submit(migrations.upgrade, path).result()


def _create(path: str) -> None:
    """Make a new database, unless there are backups of one that has gone missing."""
    if found := backups.listed(path):
        # An empty one would pass for sound, and its backups would push these out.
        raise UnusableDatabase(
            f"The database {path} is missing. `roost repair` restores a backup. "
            f"To start afresh instead, move {os.path.dirname(found[0].path)} away."
        )
    # It takes its name only when whole, so an empty file under that name always means damage.
    draft = f"{path}.new"
    backups.discard(draft)
    _write_schema(draft)
    if numbering.seen_in_files(path):
        numbering.move_on(draft, path)
    with contextlib.suppress(FileNotFoundError):
        # SQLite would replay another database's log into this one.
        os.rename(f"{path}-wal", f"{path}-wal.{time.time_ns()}")
    backups.put_in_place(draft, path)


def _write_schema(path: str) -> None:
    """Create the tables as they are declared, which a test holds equal to what the migrations make.

    Loading Alembic would double the time of a first start.
    """
    tables = metadata.tables.values()
    # Of two indexes that serve a query equally, SQLite's choice follows their order, which a set leaves to chance.
    indexes = sorted((index for table in tables for index in table.indexes), key=lambda index: str(index.name))
    statements = [*map(CreateTable, tables), *map(CreateIndex, indexes)]
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        # A commit writes whole pages, and Roost's rows are small.
        connection.execute("PRAGMA page_size=2048")
        connection.execute("BEGIN")
        for statement in statements:
            connection.execute(str(statement.compile(dialect=DIALECT)))
        connection.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        connection.execute("INSERT INTO alembic_version VALUES (?)", migrations.revisions()[-1:])
