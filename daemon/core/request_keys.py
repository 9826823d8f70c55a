"""A retry is harmless: a change commits with its key and its result, and the same key gets that result again."""

import hashlib
from functools import partial
from typing import Any

from pydantic_core import to_json

from ...peers.protocol import RoostError
from ...storage import keys
from .call import Call
from .table import Method, Params
from .transaction import Transaction

_PRUNE_PAGE_ROWS = 1000


def digest(*values: Any) -> bytes:
    return hashlib.blake2b(to_json(values), digest_size=12).digest()


def conflict(key: str) -> RoostError:
    return RoostError("KEY_CONFLICT", f"The key {key!r} was already used for a different request. Use a new key.")


def carry_out(call: Call, method: Method, params: Params) -> bytes:
    """The result as JSON, or nothing while the request waits."""
    key = call.key if method.effect == "changes" else None
    # A retry waits only for what is left of its time.
    asked = key and digest(method.name, params.model_dump(exclude={"wait"}) if "wait" in vars(params) else params)
    if key and (known := keys.find(call.db, key)):
        if known.digest != asked:
            raise conflict(key)
        return known.result
    outcome = method.handler(call, params)
    if call.is_parked:
        return b""
    result = method.serialize(outcome)
    if key:
        call.db.insert(keys.request_keys, key=key, digest=asked, at=call.tx.now, result=result)
    return result


def prune(tx: Transaction, before: float, after: str = "") -> None:
    if (end := tx.db.value(keys.END_OF_PAGE, after=after, limit=_PRUNE_PAGE_ROWS)) is not None:
        tx.db.run(keys.PRUNE_PAGE, after=after, end=end, before=before)
        tx.after_commit(tx.engine.schedule, partial(prune, before=before, after=end))
