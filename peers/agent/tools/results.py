"""What a tool is, and what a call of it gives."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from ...protocol import Json
from ..messages import ToolSchema


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False
    denied: bool = False
    """It was not permitted, and nothing was done."""
    changed: bool = False
    """It changed a file."""
    mail: Sequence[str] = ()
    """The messages in it. They count as read once the conversation has stored it."""

    @staticmethod
    def refusal(reason: object) -> "ToolResult":
        return ToolResult(f"Permission denied: {reason}. Nothing was done.", is_error=True, denied=True)


class Tool(NamedTuple):
    schema: ToolSchema
    use: Callable[[Json], Awaitable[ToolResult]]
    is_read_only: bool = False


class Mistake(Exception):
    """A call that cannot work. Its text tells the model what to do instead."""


class Denied(Exception):
    """Its text is the reason."""


_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}


def schema(name: str, description: str, /, **arguments: str) -> ToolSchema:
    """Each argument has a JSON type, followed by `?` if it may be left out."""
    properties = {each: {"type": kind.rstrip("?")} for each, kind in arguments.items()}
    required = [each for each, kind in arguments.items() if not kind.endswith("?")]
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
    }


def parse_arguments(text: str) -> Json:
    try:
        arguments = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise Mistake(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise Mistake("The arguments must be a JSON object.")
    return arguments


def checked(arguments: Json, against: ToolSchema) -> Json:
    """For a schema from `schema`. Some models give null for what they leave out."""
    properties = against["inputSchema"]["properties"]
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name not in properties:
            raise Mistake(f"There is no argument {name!r}. There are: {', '.join(properties)}.")
        if type(value) not in _TYPES[properties[name]["type"]]:
            raise Mistake(f"{name} must be of type {properties[name]['type']}.")
    if missing := [name for name in against["inputSchema"]["required"] if name not in given]:
        raise Mistake(f"Give {' and '.join(missing)}.")
    return given


def cut(text: str, limit: int, *, dropped: int = 0) -> str:
    """Its start and its end, in `limit` characters beside the mark. `dropped` were already lost from its middle."""
    if len(text) <= limit and not dropped:
        return text
    half = min(limit, len(text)) // 2
    return f"{text[:half]}\n[roost: {len(text) - 2 * half + dropped:,} characters cut]\n{text[len(text) - half :]}"
