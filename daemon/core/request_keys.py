"""A retry is harmless: a change commits with its key and its result, and the same key gets that result again."""

import hashlib
from functools import partial

from pydantic_core import to_json

from ...peers.protocol import RoostError
from ...storage import keys
from .call import Call
from .table import Method, Params
from .transaction import Transaction

_PRUNE_PAGE_ROWS = 1000


def digest(*values: object) -> bytes:
    """A short hash of some values, by which a repeat of a request is told from another request."""
    return hashlib.blake2b(to_json(values), digest_size=12).digest()


def conflict(key: str) -> RoostError:
    """The error for a key that is used again for another request."""
    return RoostError("KEY_CONFLICT", f"The key {key!r} was already used for a different request. Use a new key.")


def carry_out(call: Call, method: Method, params: Params) -> bytes:
    """Run a method's handler, at most once for each request key (an idempotency key that the client chooses).

    A retry gets the stored result. Returns the result as JSON, or empty bytes if the request was parked.
    """
    if not call.key or method.effect != "changes":
        return _run_handler(call, method, params)
    # A retry waits only for what is left of its time, so its `wait` may differ.
    request_digest = digest(method.name, params.model_dump(exclude={"wait"}) if "wait" in vars(params) else params)
    if earlier := call.db.one(keys.BY_KEY, key=call.key):
        if earlier.digest != request_digest:
            raise conflict(call.key)
        return earlier.result
    result = _run_handler(call, method, params)
    if result:
        call.db.insert(keys.request_keys, key=call.key, digest=request_digest, at=call.tx.now, result=result)
    return result


def _run_handler(call: Call, method: Method, params: Params) -> bytes:
    outcome = method.handler(call, params)
    return b"" if call.is_parked else method.serialize(outcome)


def prune(tx: Transaction, before: float, after: str = "") -> None:
    """Delete the keys that were stored before a time, one page of the table in each commit."""
    if (end := tx.db.value(keys.END_OF_PAGE, after=after, limit=_PRUNE_PAGE_ROWS)) is not None:
        tx.db.run(keys.PRUNE_PAGE, after=after, end=end, before=before)
        tx.after_commit(tx.engine.schedule, partial(prune, before=before, after=end))
