"""Opening the database: a new one is made, an older one migrated, a newer or damaged one left untouched."""

import contextlib
import os
import sqlite3
import time
from pathlib import Path

from sqlalchemy.schema import CreateIndex, CreateTable

from .. import migrations
from .database import DIALECT, Database, StorageError
from .schema import metadata


class UnusableDatabase(Exception):
    """Its text names the file, the cause and the way forward."""


def open_database(path: str) -> Database:
    try:
        if not os.path.lexists(path):
            _create(path)
        elif (revision := _inspect(path)) != migrations.revisions()[-1]:
            _back_up(path, f"{path}.before-{revision}-upgrade")
            _upgrade(path)
        return Database(path)
    except (OSError, StorageError, migrations.MigrationFailed) as error:
        raise UnusableDatabase(f"Cannot open the database {path}: {error}.") from error


def _upgrade(path: str) -> None:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # In a child, or Alembic's 11 MB would stay for the daemon's whole life.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        child.submit(migrations.upgrade, path).result()


def _create(path: str) -> None:
    # It takes its name only when whole, so an empty file under that name always means damage.
    draft = f"{path}.new"
    for leftover in (draft, f"{draft}-journal"):
        Path(leftover).unlink(missing_ok=True)
    _write_schema(draft)
    with contextlib.suppress(FileNotFoundError):
        # SQLite would replay another database's log into this one.
        os.rename(f"{path}-wal", f"{path}-wal.{time.time_ns()}")
    os.rename(draft, path)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def _write_schema(path: str) -> None:
    """As declared, which a test holds equal to what the migrations make. Loading Alembic would double a first start."""
    tables = metadata.tables.values()
    statements = [*map(CreateTable, tables), *(CreateIndex(index) for table in tables for index in table.indexes)]
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        # A commit writes whole pages, and Roost's rows are small.
        connection.execute("PRAGMA page_size=2048")
        connection.execute("BEGIN")
        for statement in statements:
            connection.execute(str(statement.compile(dialect=DIALECT)))
        connection.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        connection.execute("INSERT INTO alembic_version VALUES (?)", migrations.revisions()[-1:])


def _inspect(path: str) -> str:
    """The revision of a sound database. It is opened read-only: a writer would checkpoint into it."""
    if not os.path.getsize(path):
        raise _damaged(path, "the file is empty")
    try:
        with contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)) as connection:
            revision = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
            if revision and revision not in migrations.revisions():
                raise UnusableDatabase(
                    f"The database {path} was written by a newer Roost (format {revision}) and was left "
                    "untouched. Upgrade Roost to open it."
                )
            verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except StorageError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise
        raise _damaged(path, str(error)) from error
    if verdict != "ok":
        raise _damaged(path, verdict.splitlines()[-1])
    if not revision:
        raise _damaged(path, "it names no format")
    return revision


def _damaged(path: str, cause: str) -> UnusableDatabase:
    return UnusableDatabase(
        f"The database {path} is damaged ({cause}) and was left untouched. "
        "Put a copy in its place, or move it and its -wal file away to start afresh."
    )


def _back_up(path: str, copy: str) -> None:
    with contextlib.closing(sqlite3.connect(path)) as source, contextlib.closing(sqlite3.connect(copy)) as target:
        source.backup(target)
