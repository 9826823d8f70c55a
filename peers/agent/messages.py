"""A conversation, whatever the provider. The daemon stores each message as this JSON."""

from typing import Any, Literal, NotRequired, TypedDict


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


class Message(TypedDict):
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: NotRequired[list[ToolCall]]
    thinking: NotRequired[dict[str, list[dict[str, Any]]]]
    """Signed blocks that a model wants back with the results of its calls, under that model's name."""
    call_id: NotRequired[str]
    is_error: NotRequired[bool]


class ToolSchema(TypedDict):
    name: str
    description: str
    inputSchema: dict[str, Any]


def well_formed(text: str) -> str:
    """Joins surrogate pairs that came in two chunks, and replaces lone halves, which nothing can store."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
