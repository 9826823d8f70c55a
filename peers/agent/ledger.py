"""A run's messages and model calls, as the daemon keeps them.

What is new rides on the request that a model call needs anyway, before it or after it.
"""

import copy
import json
from collections.abc import Sequence
from typing import Any

import trio

from .. import async_flow
from ..link import Link, new_key
from ..protocol import Json
from .keys import Keys
from .messages import Message

CHARACTERS_PER_TOKEN = 4


class Directed(Exception):
    """The daemon has not reserved the call, and says what comes first."""

    def __init__(self, directions: Json) -> None:
        self.directions = directions


def rough_tokens(messages: list[Message]) -> int:
    return len(json.dumps(messages, ensure_ascii=False)) // CHARACTERS_PER_TOKEN


class Ledger:
    def __init__(self, link: Link, keys: Keys, messages: list[Message]) -> None:
        self._link, self._keys = link, keys
        self.messages = messages
        self.round = "first"
        self.may_use_tools = True
        self._unmeasured = 0
        self._is_measured = False
        self._written: Json = {}
        self._used: Json = {}

    async def call(self, method: str, **params: Any) -> Any:
        return await async_flow.run(self._link.call(method, params))

    def add(self, message: Message, result: str | None = None, *, mail: Sequence[str] = ()) -> None:
        message["text"] = self._keys.redact(message["text"])
        # A call that holds a key is refused, and must not be carried out in its redacted form.
        message = copy.deepcopy(message)
        for call in message.get("calls", ()):
            call["arguments"] = self._keys.redact(call["arguments"])
        if "reasoning" in message:
            message["reasoning"]["parts"] = self._keys.redact_json(message["reasoning"]["parts"])
        self.messages.append(message)
        self._unmeasured += rough_tokens([message])
        self._written.setdefault("messages", []).append(message)
        if result:
            self._written.setdefault("results", []).append(result)
        if mail:
            self._written.setdefault("mail", []).extend(mail)

    def take(self, inputs: dict[str, str]) -> None:
        for id, text in inputs.items():
            self.add({"role": "user", "text": text})
            self._written["taken"] = int(id)

    def replace(self, messages: list[Message]) -> None:
        self.messages, self._is_measured = messages, False
        self._written |= {"messages": list(messages), "replace": True}

    def measured(self, context_tokens: int | None) -> None:
        """What the provider says that it was just given."""
        self._is_measured, self._unmeasured = bool(context_tokens), 0
        self._used["context_tokens"] = context_tokens

    async def reserve(self, tokens: int, cost_usd: float | None, /) -> str:
        if self._used:
            await self.flush()
        size = {"added_tokens": self._unmeasured} if self._is_measured else {}
        asked = {"call": new_key(), "tokens": tokens, "cost_usd": cost_usd, "round": self.round, "wait": None, **size}
        directions = None
        while directions is None:
            written, self._written = self._written, {}
            # With something to store, it is answered at once.
            with trio.CancelScope(shield=bool(written)):
                directions = await self.call("agents.step", **asked, **written)
        self.round = "again"
        if any(directions.values()):
            raise Directed(directions)
        return asked["call"]

    async def report(self, reservation: str, tokens: int | None, cost_usd: float | None, /) -> None:
        self._used |= {"call": reservation, "tokens": tokens, "cost_usd": cost_usd}

    async def flush(self) -> None:
        """Also while the run is being stopped."""
        news, self._written, self._used = self._written | self._used, {}, {}
        if news:
            with trio.CancelScope(shield=True):
                if not await self.call("agents.record", **news):
                    self.may_use_tools = False
