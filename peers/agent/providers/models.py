"""A call to a model: retries, then fallbacks, each request under the budget."""

import inspect
import json
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import trio

from ...prices import Tokens
from ...protocol import Json
from ..keys import Keys
from ..messages import Message, ToolSchema, well_formed
from . import ollama, reasoning
from .endpoint import Endpoint
from .failures import ModelError, NoSuchPath, Transient
from .history import mended
from .http import WIRES, stream
from .reasoning import Prompt, Replay
from .reply import Completion, Reply

FIRST_WAIT_SECONDS, MAX_BACKOFF_SECONDS = 0.5, 8
MAX_WAIT_SECONDS = 60
"""A provider that asks for more is given up at once. It is also how long one that was given up is passed over."""
BYTES_PER_TOKEN = 4
MAX_ERROR_CHARACTERS = 500
SAFE_SHARE = 0.85
"""Of a window that is cut silently, since a request's tokens are only estimated."""

Listener = Callable[[str], Any]
"""A plain function or an async one."""


class Meter(Protocol):
    async def reserve(self, tokens: int, cost_usd: float | None, /) -> Any:
        """Called before every request, with an estimate of its input. What it raises ends the call."""

    async def report(self, reservation: Any, tokens: int | None, cost_usd: float | None, /) -> Any:
        """Called after every request. None means that the provider did not say."""


class _Caller(NamedTuple):
    on_text: Listener
    on_retry: Listener
    meter: Meter


class Models:
    def __init__(self, endpoints: list[Json], keys: Keys) -> None:
        self._endpoints = [Endpoint(settings) for settings in endpoints]
        self._keys = keys
        for settings in endpoints:
            keys.protect(settings["secret_names"])

    def why_cost_is_unknown(self) -> str | None:
        for endpoint in self._endpoints:
            if not endpoint.has_known_cost:
                return (
                    f"the price of {endpoint.model} is unknown. Set it as the `model` of a provider with `prices`, "
                    f"such as `providers.{endpoint.settings['provider']}`, or limit tokens instead"
                )
        return None

    async def context_window(self) -> int:
        """That of the model which is asked first."""
        await self._measure(self._endpoints[0])
        return self._endpoints[0].context_window

    async def _measure(self, endpoint: Endpoint) -> None:
        if endpoint.is_measured:
            return
        is_assumed = endpoint.settings["is_window_assumed"]
        if endpoint.preset == "ollama":
            name = endpoint.settings["api_key_env"]
            found = endpoint.silent_window = await ollama.window(endpoint, name and self._keys.get(name))
        else:
            found = endpoint.listed.context_window if is_assumed and endpoint.listed else None
        # An Ollama that was not up yet is asked again.
        endpoint.is_measured = found is not None or endpoint.preset != "ollama"
        if found and (is_assumed or found < endpoint.context_window):
            endpoint.hold(found)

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
        prompt, caller = Prompt(system, mended(messages), tools, may_call_tools), _Caller(on_text, on_retry, meter)
        ready = [each for each in self._endpoints if each.resting_until <= trio.current_time()] or self._endpoints
        failures: list[ModelError] = []
        for endpoint in ready:
            if failures:
                await _tell(on_retry, f"{failures[-1]} Trying {endpoint.label}.")
            try:
                return await self._persist(endpoint, prompt, caller)
            except ModelError as error:
                failures.append(ModelError(self._describe(endpoint, error), error.kind, error.reset_in))
                if error.kind == "context":  # The caller can mend that, by compacting.
                    raise failures[-1] from None
                if isinstance(error, Transient) or error.kind != "other":
                    endpoint.resting_until = trio.current_time() + (error.reset_in or MAX_WAIT_SECONDS)
        limits = [failure for failure in failures if failure.kind == "limit"]
        resets = [failure.reset_in for failure in limits if failure.reset_in is not None]
        raise ModelError(" ".join(map(str, failures)), (limits or failures)[0].kind, min(resets, default=None))

    async def _persist(self, endpoint: Endpoint, prompt: Prompt, caller: _Caller) -> Completion:
        key, attempt, without_reasoning = key_for(endpoint, self._keys), 0, False
        while True:
            await self._measure(endpoint)
            request = _Request(endpoint, prompt, without_reasoning)
            try:
                return await request.make(key, caller)
            except Transient as error:
                if attempt == endpoint.settings["retries"] or (error.reset_in or 0) > MAX_WAIT_SECONDS:
                    raise
                backoff = min(FIRST_WAIT_SECONDS * 2**attempt, MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1)
                wait = backoff if error.reset_in is None else error.reset_in
                reason, attempt = self._describe(endpoint, error), attempt + 1
            except ModelError as error:
                # A refusal of the reasoning, or of its absence, would otherwise fail every later request too.
                if error.kind != "other" or not reasoning.is_complaint(error.message):
                    raise
                if (demand := reasoning.demanded(error.message)) and not endpoint.demanded_reasoning:
                    endpoint.demanded_reasoning = demand
                elif request.replay.has_reasoning:
                    without_reasoning, endpoint.takes_reasoning = True, not reasoning.is_unwanted(error.message)
                if _Request(endpoint, prompt, without_reasoning).content == request.content:
                    raise
                reason, wait = self._describe(endpoint, error), 0
            await _tell(caller.on_retry, f"{reason} Trying again in {wait:.1f} s.")
            await trio.sleep(wait)

    def _describe(self, endpoint: Endpoint, error: ModelError) -> str:
        text = self._keys.redact(well_formed(error.message))
        if len(text) > MAX_ERROR_CHARACTERS:
            text = f"{text[:MAX_ERROR_CHARACTERS]} [cut]"
        if error.kind == "auth" and endpoint.settings["api_key_env"] is None:
            text += f". No key was sent: name its variable in `providers.{endpoint.settings['provider']}.api_key_env`"
        return f"{endpoint.label}: {text.rstrip('.')}."


class _Request:
    """One attempt, under the budget."""

    def __init__(self, endpoint: Endpoint, prompt: Prompt, without_reasoning: bool) -> None:
        self._endpoint, self._prompt, self._without_reasoning = endpoint, prompt, without_reasoning
        self._encode()

    def _encode(self) -> None:
        endpoint = self._endpoint
        self.replay = Replay(endpoint, self._prompt, without_reasoning=self._without_reasoning)
        body = WIRES[endpoint.api_format].body(endpoint, self.replay.prompt)
        if (temperature := endpoint.settings["temperature"]) is not None:
            body["temperature"] = temperature
        self.content = _encoded(_merged(body, endpoint.settings["extra_body"]))

    async def make(self, key: str | None, caller: _Caller) -> Completion:
        endpoint, reply, estimate = self._endpoint, Reply(), len(self.content) // BYTES_PER_TOKEN
        self._refuse_a_silent_cut(estimate)
        reservation = await caller.meter.reserve(estimate, endpoint.cost_usd(Tokens(estimate)))
        try:
            await self._stream(key, reply, lambda text: _tell(caller.on_text, well_formed(text)))
        finally:
            # An interrupted request was still made, but the interruption must not wait long for the daemon.
            interrupted = trio.current_effective_deadline() == -math.inf
            with trio.move_on_after(5 if interrupted else math.inf, shield=interrupted):
                await caller.meter.report(reservation, *reply.spent(endpoint))
        return reply.completion(endpoint, self.replay)

    def _refuse_a_silent_cut(self, estimate: int) -> None:
        if window := self._endpoint.silent_window:
            # No summary makes room if the instructions and the tools fill a third of it.
            if len(_encoded([self._prompt.system, self._prompt.tools])) // BYTES_PER_TOKEN > window // 3:
                raise ModelError(ollama.advice(self._endpoint))
            if estimate > window * SAFE_SHARE:
                raise ModelError(ollama.advice(self._endpoint), "context")

    async def _stream(self, key: str | None, reply: Reply, on_text: Listener) -> None:
        endpoint = self._endpoint
        try:
            await stream(endpoint, key, self.content, reply, on_text)
        except NoSuchPath:
            if endpoint.settings["other_format"] in (None, endpoint.api_format):
                raise
            # No model was reached, so the budget counts the two as one request.
            endpoint.api_format = endpoint.settings["other_format"]
            self._encode()
            await stream(endpoint, key, self.content, reply, on_text)


def _encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _merged(body: Json, extra: Json) -> Json:
    """Objects are merged field by field, and a null takes a field away."""
    merged = dict(body)
    for name, value in extra.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(body.get(name), dict):
            merged[name] = _merged(body[name], value)
        else:
            merged[name] = value
    return merged


async def _tell(listener: Listener, text: str) -> None:
    if inspect.isawaitable(told := listener(text)):
        await told


def key_for(endpoint: Endpoint, keys: Keys) -> str | None:
    if (name := endpoint.settings["api_key_env"]) is None:
        return None
    if not (key := keys.get(name)):
        raise ModelError(f"{name} is not set. Export it, or add `{name}=...` to {keys.file}", "auth")
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{name} has a character that no key has. Copy the key again", "auth")
    return key
