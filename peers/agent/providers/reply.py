"""An answer as it arrives, in terms that both wire formats share."""

import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from ..messages import Message, ToolCall, well_formed
from .failures import Transient

Stop = Literal["end", "tools", "length", "refusal"]


@dataclass(frozen=True)
class Completion:
    message: Message
    stop: Stop
    input_tokens: int | None
    """The whole context, cached or not."""
    tokens: int | None
    """What budgets count: the input that was not read from a cache, and the output."""
    cost_usd: float | None


@dataclass
class Usage:
    input: int
    """Neither read from a cache nor written to one."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reported_usd: float | None = None

    @property
    def tokens(self) -> int:
        return self.input + self.cache_write + self.output

    def cost_usd(self, prices: dict[str, Any] | None) -> float | None:
        if self.reported_usd is not None or prices is None:
            return self.reported_usd
        return sum(
            getattr(self, part) * (prices["input"] if price is None else price) / 1e6 for part, price in prices.items()
        )


@dataclass
class Reply:
    texts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    by_index: dict[int | None, ToolCall] = field(default_factory=dict)
    thinking: dict[int, dict[str, Any]] = field(default_factory=dict)
    stop: Stop | None = None
    usage: Usage | None = None
    accepted: bool = False
    """The request may have reached the model, so it may be charged for."""

    def open_call(self, index: int | None, call_id: str, name: str) -> ToolCall:
        self.by_index[index] = call = ToolCall(id=call_id, name=name, arguments="")
        self.calls.append(call)
        return call

    def completion(self, endpoint: dict[str, Any], may_call_tools: bool) -> Completion:
        if self.stop is None:
            raise Transient("the answer ended before it was complete")
        message = Message(role="assistant", text=well_formed("".join(self.texts)))
        stop = self.stop
        # After any other stop the last call may be unfinished, and the others may depend on it.
        if stop in ("end", "tools"):
            stop = "end"
            if self.calls and may_call_tools:
                stop, message["calls"] = "tools", self._finished_calls()
                if self.thinking:
                    message["thinking"] = {endpoint["model"]: list(self.thinking.values())}
        if (usage := self.usage) is None:
            return Completion(message, stop, None, None, None)
        context = usage.input + usage.cache_read + usage.cache_write
        return Completion(message, stop, context, usage.tokens, usage.cost_usd(endpoint["prices"]))

    def _finished_calls(self) -> list[ToolCall]:
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            key = call["id"] if call["id"] and call["id"] not in calls else f"call_{uuid.uuid4().hex[:24]}"
            arguments = well_formed(call["arguments"]).strip() or "{}"
            calls[key] = ToolCall(id=key, name=well_formed(call["name"]), arguments=arguments)
        return list(calls.values())
