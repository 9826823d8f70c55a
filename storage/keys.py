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


def find_or_expect(db: Database, key: str) -> RequestKeyRecord | None:
    """What is stored for a key. If nothing is, it may be next, so it counts towards the greatest.

    Clients begin their keys with the time, so most are past all others and need no search.
    """
    if request_keys not in db.tallies:
        db.tallies[request_keys] = db.value(_GREATEST)
    if key <= db.tallies[request_keys]:
        return db.one(BY_KEY, key=key)
    db.tallies[request_keys] = key
    return None
