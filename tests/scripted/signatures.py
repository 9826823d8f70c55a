"""Signatures that bind a thinking block to the conversation before it, by Anthropic's rules.

A block is valid only after the same system prompt, tools and messages. Earlier blocks may be left out from the front,
but not from the middle. Cache marks do not count.
"""

import hashlib
import json

from .script import Fail


def _digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def without_marks(value):
    if isinstance(value, dict):
        return {name: without_marks(each) for name, each in value.items() if name != "cache_control"}
    return [without_marks(each) for each in value] if isinstance(value, list) else value


class Chain:
    """Follows a conversation from its start."""

    def __init__(self, *opening):
        self._before, self._last = without_marks(list(opening)), None

    def add(self, *contents):
        self._before += without_marks(list(contents))

    def sign(self, thinking):
        own = _digest([self._before, thinking])
        signature, self._last = f"{own}.{self._last}", own
        return signature

    def check(self, thinking, signature, place):
        follows = self._last
        own = self.sign(thinking).partition(".")[0]
        if not (signature == f"{own}.{follows}" if follows else (signature or "").startswith(f"{own}.")):
            cause = "The block is bound to a different conversation."
            raise Fail(400, f"{place}: Invalid `signature` in `thinking` block. {cause}")
