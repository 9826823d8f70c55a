"""Whether a database file can be used. It is opened read-only: a writer would checkpoint into it."""

import contextlib
import os
import re
import sqlite3
from pathlib import Path
from typing import Any

from .. import migrations
from .database import StorageError


class UnusableDatabase(Exception):
    """The database cannot be opened. The text names the file, the cause and the way forward."""


class Damaged(Exception):
    """A file is no sound database. The text is the cause."""


def reading(path: str) -> contextlib.closing[sqlite3.Connection]:
    """Open a database read-only."""
    # SQLite would delete the log of an empty file.
    if not os.path.getsize(path):
        raise Damaged("the file is empty")
    return contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True))


def inspect(path: str, *, thorough: bool = True) -> str:
    """Check a database, and return its format's revision. A thorough check also compares indexes with their tables."""
    try:
        with reading(path) as connection:
            revision = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
            if not re.fullmatch("[0-9]{4}", str(revision)):
                raise Damaged("it names no format")
            if revision not in migrations.revisions():
                raise UnusableDatabase(
                    f"The database {path} was written by a newer Roost (format {revision}) and was left "
                    "untouched. Upgrade Roost to open it."
                )
            verdict = connection.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()[0]
    except UnicodeDecodeError:
        raise Damaged("its schema is not text") from None
    except StorageError as error:
        # The low byte of an extended code is its primary code. The driver gives none for text that it cannot decode.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise
        raise Damaged(str(error)) from error
    if verdict != "ok":
        raise Damaged(verdict.splitlines()[-1])
    return revision


def salvage(path: str, query: str) -> list[Any]:
    """Read the first column of a query from a database that may be damaged, missing or of another format.

    Returns the non-null values that were read before any error.
    """
    found = []
    with contextlib.suppress(OSError, StorageError, Damaged, UnicodeDecodeError), reading(path) as connection:
        for value, *_ in connection.execute(query):
            if value is not None:
                found.append(value)
    return found
