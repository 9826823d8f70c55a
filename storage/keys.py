"""The results of recent changing requests, by the key that the client gave them."""

from typing import NamedTuple

from sqlalchemy import func, select

from .database import Query, Value, Write, param
from .records import Record, column, table


class RequestKeyRecord(Record):
    """The result of a request, with a digest of what was asked."""

    key: str = column(primary_key=True)
    digest: bytes = column()
    at: float = column()
    result: bytes = column()


request_keys = table("request_keys", RequestKeyRecord, sqlite_with_rowid=False)
_key = request_keys.c


class StoredResult(NamedTuple):
    digest: bytes
    result: bytes


BY_KEY = Query(StoredResult, select(_key.digest, _key.result).where(_key.key == param("key")))

# Pruning walks the keys in pages: an index on `at` would cost every commit another page.
_page = select(_key.key).where(_key.key > param("after")).order_by(_key.key).limit(param("limit")).subquery()
END_OF_PAGE = Value[str | None](select(func.max(_page.c.key)))
PRUNE_PAGE = Write(
    request_keys.delete().where(_key.key > param("after"), _key.key <= param("end"), _key.at < param("before"))
)
