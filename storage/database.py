"""The one writer.

Statements are built with SQLAlchemy Core, compiled once, and run on the driver's own connection.
SQLAlchemy's execution layer costs several times what SQLite does for statements this small.
"""

import contextlib
import functools
import os
import sqlite3
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeAlias

from sqlalchemy import ClauseElement, ColumnElement, MetaData, Table, literal_column
from sqlalchemy.dialects import sqlite

metadata = MetaData()
DIALECT = sqlite.dialect()

Row: TypeAlias = Any
"""A named tuple of the selected columns."""

StorageError = sqlite3.DatabaseError
STATEMENT_FAULTS = (sqlite3.IntegrityError, sqlite3.ProgrammingError)
"""The storage errors that are the fault of one statement, not of the disk or the file."""


REMEMBERED = "remembered"
"""In a table's `info`: it is read far more often than it changes, so `Database.remembered` may read it."""


def param(name: str) -> ColumnElement[Any]:
    """A value given when the query runs. All other values are inlined, which partial indexes need."""
    return literal_column(f":{name}")


class Query:
    def __init__(self, statement: ClauseElement) -> None:
        self._statement: Any = statement
        self.changes_remembered = self._statement.is_dml and REMEMBERED in self._statement.table.info

    @functools.cached_property
    def sql(self) -> str:
        return str(self._statement.compile(dialect=DIALECT, compile_kwargs={"literal_binds": True}))

    @functools.cached_property
    def new_row(self) -> Callable[..., Row]:
        """Makes a row as the query would give it, from columns by name. The rest are null."""
        names = self._statement.exported_columns.keys()
        return namedtuple("Row", names, rename=True, defaults=[None] * len(names))  # pyright: ignore

    @functools.cached_property
    def row(self) -> Callable[[Iterable[Any]], Row]:
        return functools.partial(tuple.__new__, self.new_row)  # pyright: ignore


class Database:
    def __init__(self, path: str) -> None:
        self.path = path
        self._connection = sqlite3.connect(path, isolation_level=None, cached_statements=512)
        self._execute = self._connection.execute
        for setting in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
            self._execute(f"PRAGMA {setting}")
        self._execute("PRAGMA temp_store=MEMORY")
        self._lengthen_log()
        self._rows: dict[tuple[Any, ...], Row] = {}
        self.tallies: dict[Hashable, Any] = {}
        """Counts and bounds that their users keep in step with the rows. A rollback drops them, to be found again."""
        self._file: os.stat_result | None = os.stat(path)

    def _lengthen_log(self) -> None:
        """A commit that makes the log longer must sync the file's size too, so it starts at its working length.

        A write that overflows the cache and is rolled back does that by SQLite's own rules.
        """
        pages, page_bytes, cache = (
            self._execute(f"PRAGMA {name}").fetchone()[0] for name in ("wal_autocheckpoint", "page_size", "cache_size")
        )
        self._execute("PRAGMA cache_size=10")
        # On a full disk the daemon must still start, to answer what needs no write.
        with contextlib.suppress(sqlite3.OperationalError):
            self.begin()
            self._execute("CREATE TABLE padding (bytes)")
            self._execute("INSERT INTO padding VALUES (zeroblob(?))", [(pages + 50) * page_bytes])
        self._connection.rollback()
        self._execute(f"PRAGMA cache_size={cache}")

    def is_in_place(self) -> bool:
        """False once the file was removed, replaced or cut short: a commit would then reach no disk."""
        before, self._file = self._file, None
        try:
            now = os.stat(self.path)
        except OSError:
            return False
        if before and now.st_ino == before.st_ino and now.st_size >= before.st_size:
            self._file = now
        return self._file is not None

    @property
    def is_restored(self) -> bool:
        """Whether this is a restored backup that no daemon has taken over yet. `restoring.restore` marks it."""
        return bool(self._execute("PRAGMA user_version").fetchone()[0])

    def take_over(self) -> None:
        self._execute("PRAGMA user_version=0")

    def close(self) -> None:
        self._connection.close()

    def begin(self) -> None:
        self._execute("BEGIN")

    def commit(self) -> None:
        self._execute("COMMIT")

    def rollback(self) -> None:
        self._connection.rollback()
        self._rows.clear()
        self.tallies.clear()

    @property
    def changes(self) -> int:
        """Grows with every row that is written."""
        return self._connection.total_changes

    def each(self, query: Query, /, **params: Any) -> Iterator[Row]:
        """Rows as they are found. Drop the iterator before writing to what it reads."""
        return map(query.row, self._execute(query.sql, params))

    def all(self, query: Query, /, **params: Any) -> list[Row]:
        return list(self.each(query, **params))

    def one(self, query: Query, /, **params: Any) -> Row:
        """The first row, or None."""
        found = self._execute(query.sql, params).fetchone()
        return found and query.row(found)

    def remembered(self, query: Query, /, **params: Any) -> Row:
        """As `one`, for a query of remembered tables alone. A row is kept until one of those is written."""
        key = (query, *params.items())
        if not (row := self._rows.get(key)) and (row := self.one(query, **params)):
            self._rows[key] = row
        return row

    def _write(self, query: Query, params: dict[str, Any]) -> sqlite3.Cursor:
        if query.changes_remembered:
            self._rows.clear()
        return self._execute(query.sql, params)

    def value(self, query: Query, /, **params: Any) -> Any:
        """The first column of the first row, or None."""
        found = self._execute(query.sql, params).fetchone()
        return found and found[0]

    def run(self, query: Query, /, **params: Any) -> int:
        """The number of rows changed."""
        return self._write(query, params).rowcount

    def get(self, table: Table, id: int, /) -> Row:
        return self.one(_by_id(table), id=id)

    def insert(self, table: Table, /, **values: Any) -> int:
        # The driver binds None several times more slowly than any value, and a column that is left out is null.
        if None in values.values():
            values = {name: value for name, value in values.items() if value is not None}
        return self._write(_insert(table, *values), values).lastrowid or 0

    def insert_many(self, table: Table, rows: list[dict[str, Any]], /) -> None:
        if rows:
            self._connection.executemany(_insert(table, *rows[0]).sql, rows)

    def update(self, table: Table, row: Row, /, **values: Any) -> Row:
        """Change a row, and give it back changed."""
        self._write(_update(table, *values), {"id": row.id, **values})
        return row._replace(**values)


@functools.cache
def _by_id(table: Table) -> Query:
    return Query(table.select().where(table.c.id == param("id")))


@functools.cache
def _insert(table: Table, *names: str) -> Query:
    # Inline, or SQLAlchemy adds RETURNING for a key that is given, and newer drivers fail on that in `executemany`.
    return Query(table.insert().inline().values({name: param(name) for name in names}))


@functools.cache
def _update(table: Table, *names: str) -> Query:
    return Query(table.update().where(table.c.id == param("id")).values({name: param(name) for name in names}))
