"""The results of recent changing requests, by the key that the client gave them."""

from sqlalchemy import Column, Float, LargeBinary, Table, Text, func, select

from .database import Database, Query, Row, metadata, param

request_keys = Table(
    "request_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("at", Float, nullable=False),
    Column("result", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)
_key = request_keys.c

BY_KEY = Query(select(_key.digest, _key.result).where(_key.key == param("key")))
_GREATEST = Query(select(func.coalesce(func.max(_key.key), "")))

# Pruning walks the keys in pages: an index on `at` would cost every commit another page.
_page = select(_key.key).where(_key.key > param("after")).order_by(_key.key).limit(param("limit")).subquery()
END_OF_PAGE = Query(select(func.max(_page.c.key)))
PRUNE_PAGE = Query(
    request_keys.delete().where(_key.key > param("after"), _key.key <= param("end"), _key.at < param("before"))
)


def find_or_expect(db: Database, key: str) -> Row:
    """What is stored for a key. If nothing is, it may be next, so it counts towards the greatest.

    Clients begin their keys with the time, so most are past all others and need no search.
    """
    if request_keys not in db.tallies:
        db.tallies[request_keys] = db.value(_GREATEST)
    if key <= db.tallies[request_keys]:
        return db.one(BY_KEY, key=key)
    db.tallies[request_keys] = key
    return None
