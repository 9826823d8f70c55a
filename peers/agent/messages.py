"""A conversation, whatever the provider. The daemon stores each message as this JSON."""

from typing import Any, Literal, NotRequired, TypedDict


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


class Reasoning(TypedDict):
    """What a provider wants back with an answer of its own, such as signed or encrypted thinking."""

    origin: str
    """The format, provider and model that made it. No other is sent it."""
    prefix: str | None
    """If it is valid only after the very conversation that led to it, a digest of that."""
    earlier: int
    """How many earlier answers' reasoning the request for it held."""
    parts: dict[str, dict[str, Any]]
    """In its format's own terms."""


class Message(TypedDict):
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: NotRequired[list[ToolCall]]
    reasoning: NotRequired[Reasoning]
    continues: NotRequired[bool]
    """Its text goes on from that of the model's last message, which reached the output limit."""
    call_id: NotRequired[str]
    is_error: NotRequired[bool]


class ToolSchema(TypedDict):
    name: str
    description: str
    inputSchema: dict[str, Any]


def well_formed(text: str) -> str:
    """Joins surrogate pairs that came in two chunks, and replaces lone halves, which nothing can store."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
