"""What a request to Roost's own agent does, and what it comes to."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Literal


@dataclass(frozen=True)
class Usage:
    requests: int
    tokens: int | None
    """None if a call reported none."""
    cost_usd: float | None
    seconds: float


@dataclass(frozen=True)
class Result:
    run: str
    conversation: str
    status: Literal["completed", "limited", "denied", "aborted", "failed"]
    text: str
    """The answer, or after a stop the last that the agent said."""
    reason: str | None
    limit: str | None
    output: Any
    usage: Usage


@dataclass(frozen=True, kw_only=True)
class Event:
    type: ClassVar[str]
    agent: str | None = None
    """The sub-agent's peer, if it is not the agent that was asked."""


@dataclass(frozen=True)
class Text(Event):
    type = "text"
    text: str


@dataclass(frozen=True)
class ToolCall(Event):
    type = "tool_call"
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


@dataclass(frozen=True)
class ToolResult(Event):
    type = "tool_result"
    id: str
    name: str
    text: str
    is_error: bool


@dataclass(frozen=True)
class Permission(Event):
    type = "permission"
    notice: str
    text: str
    action: dict[str, Any]


@dataclass(frozen=True)
class Compaction(Event):
    type = "compaction"
    messages: int
    """How many were summarised."""


@dataclass(frozen=True)
class Retry(Event):
    """The text of this model call so far is void."""

    type = "retry"
    text: str


@dataclass(frozen=True)
class SubAgent(Event):
    type = "sub_agent"
    peer: str
    state: Literal["started", "completed", "failed"]
    text: str
    """Its prompt, and then its answer."""


@dataclass(frozen=True)
class Done(Event):
    type = "done"
    result: Result


_KINDS = {kind.type: kind for kind in (Text, ToolCall, ToolResult, Permission, Compaction, Retry, SubAgent)}


def typed(event: dict[str, Any]) -> Event | None:
    """None for a kind that a newer host added."""
    kind: Any = _KINDS.get(event["type"])
    return kind and kind(**{field.name: event.get(field.name) for field in dataclasses.fields(kind)})
