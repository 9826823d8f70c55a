"""The results of recent changing requests, by the key that the client gave them."""

from sqlalchemy import func, select

from .database import Database, Query, Value, Write, param
from .records import Record, column, table


class RequestKeyRecord(Record):
    """The result of a request, with a digest of what was asked."""

    key: str = column(primary_key=True)
    digest: bytes = column()
    at: float = column()
    result: bytes = column()


request_keys = table("request_keys", RequestKeyRecord, sqlite_with_rowid=False)
_key = request_keys.c

BY_KEY = Query(RequestKeyRecord, request_keys.select().where(_key.key == param("key")))
_GREATEST = Value[str](select(func.coalesce(func.max(_key.key), "")))

# Pruning walks the keys in pages: an index on `at` would cost every commit another page.
_page = select(_key.key).where(_key.key > param("after")).order_by(_key.key).limit(param("limit")).subquery()
END_OF_PAGE = Value[str | None](select(func.max(_page.c.key)))
PRUNE_PAGE = Write(
    request_keys.delete().where(_key.key > param("after"), _key.key <= param("end"), _key.at < param("before"))
)


class _Cache:
    greatest_key: str | None = None
    """No stored key is greater."""


def find(db: Database, key: str) -> RequestKeyRecord | None:
    """What is stored for a key, or None.

    Clients begin their keys with the time, so most are past all others and need no search.
    """
    cache = db.cache(_Cache)
    if cache.greatest_key is None:
        cache.greatest_key = db.value(_GREATEST)
    if key <= cache.greatest_key:
        return db.one(BY_KEY, key=key)
    # The caller may store this key next.
    cache.greatest_key = key
    return None
