"""An answer as it arrives, in terms that the wire formats share."""

import uuid
from dataclasses import dataclass, field
from typing import Literal

from ...prices import Tokens
from ...protocol import Json
from ..messages import Message, ToolCall, well_formed
from .endpoint import Endpoint
from .failures import Transient
from .reasoning import Replay

Stop = Literal["end", "tools", "length", "refusal"]


@dataclass(frozen=True)
class Completion:
    message: Message
    stop: Stop
    has_dropped_calls: bool
    """Whether the model began tool calls that are not to be run."""
    input_tokens: int | None
    """The whole context, cached or not."""
    tokens: int | None
    """What budgets count: the input that was not read from a cache, and the output."""
    cost_usd: float | None


@dataclass
class Reply:
    texts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    by_index: dict[int | str | None, ToolCall] = field(default_factory=dict)
    parts: dict[str, Json] = field(default_factory=dict)
    """What it takes to send the answer back as it came, in its format's own terms."""
    has_reasoning: bool = False
    """Whether `parts` holds more than the answer's text and calls do."""
    is_bound: bool = False
    """Whether that reasoning is valid only after the very conversation that led to it."""
    stop: Stop | None = None
    usage: Tokens | None = None
    reported_usd: float | None = None
    accepted: bool = False
    """The request may have reached the model, so it may be charged for."""

    def open_call(self, index: int | str | None, call_id: str, name: str) -> ToolCall:
        self.by_index[index] = call = ToolCall(id=call_id, name=name, arguments="")
        self.calls.append(call)
        return call

    def spent(self, endpoint: Endpoint) -> tuple[int | None, float | None]:
        """The tokens that budgets count, and the cost. None means unknown."""
        usage = self.usage if self.accepted else Tokens(0)
        if usage is None:
            return None, None
        cost = endpoint.cost_usd(usage) if self.reported_usd is None else self.reported_usd
        return usage.input + usage.cache_write + usage.output, cost

    def completion(self, endpoint: Endpoint, replay: Replay) -> Completion:
        if self.stop is None:
            raise Transient("the answer ended before it was complete")
        message, stop = Message(role="assistant", text=well_formed("".join(self.texts))), self.stop
        # After any other stop the last call may be unfinished, and the others may depend on it.
        if stop == "end" and self.calls and replay.prompt.may_call_tools:
            stop, message["calls"] = "tools", self._finished_calls()
        has_dropped_calls = bool(self.calls) and stop != "tools"
        # The reasoning of an answer that was cut short may be unfinished, or lead to a call that is not kept.
        if self.has_reasoning and self.stop == "end" and not has_dropped_calls:
            message["reasoning"] = replay.keep(self.parts, is_bound=self.is_bound)
        context = self.usage.context if self.usage else None
        return Completion(message, stop, has_dropped_calls, context, *self.spent(endpoint))

    def _finished_calls(self) -> list[ToolCall]:
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            key = call["id"] if call["id"] and call["id"] not in calls else f"call_{uuid.uuid4().hex[:24]}"
            arguments = well_formed(call["arguments"]).strip() or "{}"
            calls[key] = ToolCall(id=key, name=well_formed(call["name"]), arguments=arguments)
        return list(calls.values())
