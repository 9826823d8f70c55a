"""Whether a database file can be used. It is opened read-only: a writer would checkpoint into it."""

import contextlib
import os
import sqlite3
from pathlib import Path

from .. import migrations
from .database import StorageError


class UnusableDatabase(Exception):
    """Its text names the file, the cause and the way forward."""


class Damaged(Exception):
    """Its text is the cause."""


def reading(path: str) -> contextlib.closing[sqlite3.Connection]:
    # SQLite would delete the log of an empty file.
    if not os.path.getsize(path):
        raise Damaged("the file is empty")
    return contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True))


def inspect(path: str, *, thorough: bool = True) -> str:
    """The revision of a sound database. A thorough look also compares each index with its table."""
    try:
        with reading(path) as connection:
            revision = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
            if revision and revision not in migrations.revisions():
                raise UnusableDatabase(
                    f"The database {path} was written by a newer Roost (format {revision}) and was left "
                    "untouched. Upgrade Roost to open it."
                )
            verdict = connection.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()[0]
    except StorageError as error:
        # The low byte of an extended code is its primary code.
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise
        raise Damaged(str(error)) from error
    if verdict != "ok":
        raise Damaged(verdict.splitlines()[-1])
    if not revision:
        raise Damaged("it names no format")
    return revision
