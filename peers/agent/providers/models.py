"""A call to a model: retries, then fallbacks, each request under the budget."""

import inspect
import json
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import trio

from ..keys import Keys
from ..messages import Message, ToolSchema, well_formed
from .failures import ModelError, Transient
from .history import mended
from .http import WIRES, stream
from .reply import Completion, Reply, Usage

FIRST_WAIT_SECONDS, MAX_BACKOFF_SECONDS = 0.5, 8
MAX_WAIT_SECONDS = 60
"""A provider that asks for more is given up at once. It is also how long one that was given up is passed over."""
BYTES_PER_TOKEN = 4
MAX_ERROR_CHARACTERS = 500

Listener = Callable[[str], Any]
"""A plain function or an async one."""


class Meter(Protocol):
    async def reserve(self, tokens: int, cost_usd: float | None, /) -> Any:
        """Called before every request, with an estimate of its input. What it raises ends the call."""

    async def report(self, reservation: Any, tokens: int | None, cost_usd: float | None, /) -> Any:
        """Called after every request. None means that the provider did not say."""


class Models:
    def __init__(self, endpoints: list[dict[str, Any]], keys: Keys) -> None:
        self.endpoints = endpoints
        self._keys = keys
        self._resting_until: dict[int, float] = {}
        for endpoint in endpoints:
            keys.protect(endpoint["secret_names"])

    async def complete(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSchema],
        *,
        on_text: Listener,
        on_retry: Listener,
        meter: Meter,
        may_call_tools: bool = True,
    ) -> Completion:
        """`on_retry` is told why another attempt follows, which voids the text so far."""
        history, now = mended(messages), trio.current_time()
        everyone = list(enumerate(self.endpoints))
        ready = [each for each in everyone if self._resting_until.get(each[0], now) <= now] or everyone
        failures: list[ModelError] = []
        for index, endpoint in ready:
            if failures:
                await _tell(on_retry, f"{failures[-1]} Trying {_label(endpoint)}.")
            try:
                return await self._persist(endpoint, system, history, tools, may_call_tools, on_text, on_retry, meter)
            except ModelError as error:
                failures.append(ModelError(self._describe(endpoint, error), error.kind, error.reset_in))
                if error.kind == "context":  # The caller can mend that, by compacting.
                    raise failures[-1] from None
                if isinstance(error, Transient) or error.kind != "other":
                    self._resting_until[index] = trio.current_time() + (error.reset_in or MAX_WAIT_SECONDS)
        limits = [failure for failure in failures if failure.kind == "limit"]
        resets = [failure.reset_in for failure in limits if failure.reset_in is not None]
        raise ModelError(" ".join(map(str, failures)), (limits or failures)[0].kind, min(resets, default=None))

    async def _persist(
        self,
        endpoint: dict[str, Any],
        system: str,
        history: list[Message],
        tools: Sequence[ToolSchema],
        may_call_tools: bool,
        on_text: Listener,
        on_retry: Listener,
        meter: Meter,
    ) -> Completion:
        key, attempt = self._key(endpoint), 0
        while True:
            request = WIRES[endpoint["api_format"]].body(endpoint, system, history, tools, may_call_tools)
            content = json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
            try:
                reply = await _request(endpoint, key, content, on_text, meter)
                return reply.completion(endpoint, may_call_tools)
            except Transient as error:
                if attempt == endpoint["retries"] or (error.reset_in or 0) > MAX_WAIT_SECONDS:
                    raise
                backoff = min(FIRST_WAIT_SECONDS * 2**attempt, MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1)
                wait = backoff if error.reset_in is None else error.reset_in
                reason, attempt = self._describe(endpoint, error), attempt + 1
            except ModelError as error:
                # A signature may no longer hold, as after compaction, and would then fail every later request.
                if "thinking" not in error.message or not any(message.get("thinking") for message in history):
                    raise
                history = [{**message, "thinking": {}} for message in history]
                reason, wait = self._describe(endpoint, error), 0
            await _tell(on_retry, f"{reason} Trying again in {wait:.1f} s.")
            await trio.sleep(wait)

    def _key(self, endpoint: dict[str, Any]) -> str | None:
        if (name := endpoint["api_key_env"]) is None:
            return None
        if not (key := self._keys.get(name)):
            raise ModelError(f"{name} is not set. Export it, or add `{name}=...` to {self._keys.file}", "auth")
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{name} has a character that no key has. Copy the key again", "auth")
        return key

    def _describe(self, endpoint: dict[str, Any], error: ModelError) -> str:
        text = self._keys.redact(well_formed(error.message))
        if len(text) > MAX_ERROR_CHARACTERS:
            text = f"{text[:MAX_ERROR_CHARACTERS]} [cut]"
        if error.kind == "auth" and endpoint["api_key_env"] is None:
            text += f". No key was sent: name its variable in `providers.{endpoint['provider']}.api_key_env`"
        return f"{_label(endpoint)}: {text.rstrip('.')}."


async def _request(endpoint: dict[str, Any], key: str | None, content: bytes, on_text: Listener, meter: Meter) -> Reply:
    prices, reply, estimate = endpoint["prices"], Reply(), Usage(len(content) // BYTES_PER_TOKEN)
    reservation = await meter.reserve(estimate.tokens, estimate.cost_usd(prices))
    try:
        await stream(endpoint, key, content, reply, lambda text: _tell(on_text, well_formed(text)))
    finally:
        usage = reply.usage if reply.accepted else Usage(0)
        # An interrupted request was still made, but the interruption must not wait long for the daemon.
        interrupted = trio.current_effective_deadline() == -math.inf
        with trio.move_on_after(5 if interrupted else math.inf, shield=interrupted):
            await meter.report(reservation, usage and usage.tokens, usage and usage.cost_usd(prices))
    return reply


async def _tell(listener: Listener, text: str) -> None:
    if inspect.isawaitable(told := listener(text)):
        await told


def _label(endpoint: dict[str, Any]) -> str:
    return f"{endpoint['provider']}:{endpoint['model']}"
