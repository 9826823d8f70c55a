"""The one writer, and typed statements for it.

Statements are built with SQLAlchemy Core, compiled once, and run on the driver's own connection.
SQLAlchemy's execution layer costs several times what SQLite does for statements this small.

Each storage module declares its tables from records (see `records.py`), and three kinds of statement:

    BY_NAME = Query(PeerRecord, select(...))    # rows, as a `Record` or a `NamedTuple` with the same fields in order
    LAST_SEQ = Value[int](select(...))          # one column; the type includes None if there may be no row
    DROP_CLAIM = Write(claims.delete()...)      # an insert, update or delete that is written as SQL

Reading:

    db.get(peers, id)                -> PeerRecord | None
    db.require(peers, run.peer_id)   -> PeerRecord, for a row that a primary or foreign key guarantees
    db.one(BY_NAME, name=...)        -> PeerRecord | None; `db.require_one` is for a query that always finds a row
    db.all(...), db.each(...)        -> a list or an iterator of records
    db.value(LAST_SEQ)               -> int; `db.values` gives that column of every row

A table has one record, with its joined fields: `db.get(hosts, id).project` works. JSON fields read as lists and dicts.
They are decoded at each use, so keep one in a variable in a loop.

Writing, where the type checker checks each column's name and value, and storage encodes JSON:

    id = db.insert(hosts, kind="team", allow=["edits"], ...)
    host = db.update(hosts, host, state="done")
    db.run(DROP_CLAIM, id=...)

To pass columns from one function to another, make them with `hosts.values(state="done")`, which checks them and gives
a `Values[HostRecord]`. That is a dict: combine several with `|=`, and write with `db.update(hosts, host, **values)`.

Caches belong to the storage modules, and nothing outside them reads or drops one. That is why messages are written
only through the functions of `messaging.py`.
"""

import contextlib
import functools
import os
import sqlite3
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

from sqlalchemy import ColumnElement, UpdateBase, column, func, literal_column, select
from sqlalchemy.dialects import sqlite

from .records import AnySelect, P, R, Table, Values, changed

DIALECT = sqlite.dialect()

T = TypeVar("T")
AnyRow = TypeVar("AnyRow", bound=tuple[Any, ...], covariant=True)

StorageError = sqlite3.DatabaseError
STATEMENT_FAULTS = (sqlite3.IntegrityError, sqlite3.ProgrammingError)
"""The storage errors that are the fault of one statement, not of the disk or the file."""


def param(name: str) -> ColumnElement[Any]:
    """A value that is given when the statement runs. All other values are inlined, which partial indexes need."""
    return literal_column(f":{name}")


def list_param(name: str) -> AnySelect:
    """The items of a JSON array that is given when the query runs, for use with `in_`."""
    return select(column("value")).select_from(func.json_each(param(name)))


class Statement:
    """A statement that is compiled when it is first run."""

    def __init__(self, statement: "AnySelect | UpdateBase") -> None:
        self.statement = statement

    @functools.cached_property
    def sql(self) -> str:
        return str(self.statement.compile(dialect=DIALECT, compile_kwargs={"literal_binds": True}))


class Query(Statement, Generic[AnyRow]):
    """A statement that selects a record's fields, in their order. A test holds the two equal."""

    is_cached = False

    def __init__(self, record_type: type[AnyRow], statement: AnySelect) -> None:
        super().__init__(statement)
        self.record_type = record_type
        self.make_record: Callable[[Iterable[Any]], AnyRow] = functools.partial(tuple.__new__, record_type)


class CachedQuery(Query[AnyRow]):
    """A query of tables that are read far more often than they change.

    `Database.one` keeps each row that it finds, until any table that any such query selects from is written.
    """

    tables: ClassVar[set[object]] = set()
    is_cached = True

    def __init__(self, record_type: type[AnyRow], statement: AnySelect) -> None:
        super().__init__(record_type, statement)
        self.tables.update(statement.columns_clause_froms)


class Value(Statement, Generic[T]):
    """A statement that selects one column."""


class Write(Statement):
    """An insert, update or delete."""

    def __init__(self, statement: UpdateBase) -> None:
        super().__init__(statement)
        self.table = statement.table


class Database:
    """The daemon's one connection to its database."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._connection = sqlite3.connect(path, isolation_level=None, cached_statements=512)
        self._execute = self._connection.execute
        for setting in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
            self._execute(f"PRAGMA {setting}")
        self._execute("PRAGMA temp_store=MEMORY")
        self._lengthen_log()
        self._cached_rows: dict[Hashable, Any] = {}
        self._caches: dict[type, Any] = {}
        self._transaction_caches: dict[type, Any] = {}
        self._file: os.stat_result | None = os.stat(path)

    def _lengthen_log(self) -> None:
        """Grow the write-ahead log to its working size now, since a commit that grows a file is slower to sync.

        This writes a blob that is too large for the page cache, which makes SQLite spill it to the log, and then rolls
        the write back.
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
        """Whether the file is still there, unreplaced and no shorter. If it is not, a commit would reach no disk."""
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
        """Clear the mark of a restored backup."""
        self._execute("PRAGMA user_version=0")

    def close(self) -> None:
        self._connection.close()

    def begin(self) -> None:
        self._execute("BEGIN")

    def commit(self) -> None:
        self._execute("COMMIT")
        self._transaction_caches.clear()

    def rollback(self) -> None:
        self._connection.rollback()
        self._cached_rows.clear()
        self._caches.clear()
        self._transaction_caches.clear()

    def cache(self, kind: type[T]) -> T:
        """Return this connection's single instance of the class `kind`, creating it at first use.

        Storage modules keep derived data in it, such as counts of unread mail. A rollback drops every instance, since
        it may reflect writes that were undone.
        """
        if kind not in self._caches:
            self._caches[kind] = kind()
        return self._caches[kind]

    def transaction_cache(self, kind: type[T]) -> T:
        """Like `cache`, but also dropped by a commit, and by any write that drops the rows of `CachedQuery`."""
        if kind not in self._transaction_caches:
            self._transaction_caches[kind] = kind()
        return self._transaction_caches[kind]

    @property
    def changes(self) -> int:
        """A number that grows with every row that is written."""
        return self._connection.total_changes

    def each(self, query: Query[AnyRow], /, **params: object) -> Iterator[AnyRow]:
        """Yield rows as they are found. Drop the iterator before writing to what it reads."""
        return map(query.make_record, self._execute(query.sql, params))

    def all(self, query: Query[AnyRow], /, **params: object) -> list[AnyRow]:
        return list(map(query.make_record, self._execute(query.sql, params)))

    def one(self, query: Query[AnyRow], /, **params: object) -> AnyRow | None:
        """The first row, or None."""
        return self._first(query, params)

    def require_one(self, query: Query[AnyRow], /, **params: object) -> AnyRow:
        """The first row of a query that always finds one. Finding none is a fault in Roost."""
        found = self._first(query, params)
        if found is None:
            raise LookupError(f"There is no {query.record_type.__name__} for {params}.")
        return found

    def _first(self, query: Query[AnyRow], params: dict[str, object]) -> AnyRow | None:
        """Return a query's first row as a record, or None. The rows of a `CachedQuery` come from memory if they can."""
        key = (query, *params.items()) if query.is_cached else None
        if key and (cached := self._cached_rows.get(key)):
            return cached
        found = self._execute(query.sql, params).fetchone()
        if found is None:
            return None
        record = query.make_record(found)
        if key:
            self._cached_rows[key] = record
        return record

    def get(self, table: Table[..., R], id: int | None, /) -> R | None:
        """The row with this id, or None."""
        return self._first(_by_id(table), {"id": id})

    def require(self, table: Table[..., R], id: int | None, /) -> R:
        """The row that a primary or foreign key guarantees. Finding none is a fault in Roost."""
        return self.require_one(_by_id(table), id=id)

    def value(self, query: Value[T], /, **params: object) -> T:
        """The first row's value. It is None if there is no row, which the query's type must allow for."""
        found = self._execute(query.sql, params).fetchone()
        return found and found[0]

    def values(self, query: Value[T], /, **params: object) -> list[T]:
        """Every row's value."""
        return [value for (value,) in self._execute(query.sql, params)]

    def _write(self, write: Write, params: dict[str, Any]) -> sqlite3.Cursor:
        """Execute a write, first dropping the cached rows if it touches a table that they come from."""
        if write.table in CachedQuery.tables:
            self._cached_rows.clear()
            self._transaction_caches.clear()
        return self._execute(write.sql, params)

    def run(self, write: Write, /, **params: object) -> int:
        """Carry out a write, and return the number of rows that it changed."""
        return self._write(write, params).rowcount

    def insert(self, table: Table[P, R], /, *_: P.args, **values: P.kwargs) -> int:
        """Add a row, and return its id. A column that is left out is null."""
        stored = _encoded(table, values) if table.encoders else values
        # The driver binds None several times more slowly than any value.
        if None in stored.values():
            stored = {name: value for name, value in stored.items() if value is not None}
        return self._write(_insert(table, *stored), stored).lastrowid or 0

    def insert_many(self, table: Table[..., R], rows: list[Values[R]], /) -> None:
        """Add rows that all give the same columns."""
        if rows:
            stored = [_encoded(table, dict(row)) for row in rows] if table.encoders else rows
            self._connection.executemany(_insert(table, *rows[0]).sql, stored)

    def update(self, table: Table[P, R], record: R, /, *_: P.args, **values: P.kwargs) -> R:
        """Change a row, and return its changed record. Joined fields are not read again."""
        stored = _encoded(table, values) if table.encoders else values
        # The first column of every table that is updated is its id.
        self._write(_update(table, *stored), {"id": record[0], **stored})
        return changed(record, stored)


def _encoded(table: Table[..., R], values: dict[str, Any]) -> dict[str, Any]:
    """Replace the values of JSON columns with their text, in place."""
    for name, encode in table.encoders.items():
        if name in values:
            values[name] = encode(values[name])
    return values


@functools.cache
def _by_id(table: Table[..., Any]) -> Query[Any]:
    """Build, once for each table, the query that selects a record by its id."""
    kind = CachedQuery if table in CachedQuery.tables else Query
    return kind(table.record_type, table.select_records.where(table.c.id == param("id")))


@functools.cache
def _insert(table: Table[..., R], *names: str) -> Write:
    """Build, once for each table and list of columns, the statement that inserts a row."""
    # Inline, or SQLAlchemy adds RETURNING for a key that is given, and newer drivers fail on that in `executemany`.
    return Write(table.insert().inline().values({name: param(name) for name in names}))


@functools.cache
def _update(table: Table[..., R], *names: str) -> Write:
    """Build, once for each table and list of columns, the statement that updates a row by its id."""
    return Write(table.update().where(table.c.id == param("id")).values({name: param(name) for name in names}))
