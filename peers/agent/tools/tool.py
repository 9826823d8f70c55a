"""What all tools share: their schemas, the checks of their arguments, their results and their errors."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from ... import rpc
from ...protocol import Json


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False
    was_denied: bool = False
    """Whether the call was not permitted, so that nothing was done."""
    changed_files: bool = False
    mail_ids: Sequence[str] = ()
    """The peers' messages in `text`. They count as read once the conversation has stored this result."""

    @staticmethod
    def denial(reason: str) -> "ToolResult":
        return ToolResult(f"Permission denied: {reason}. Nothing was done.", is_error=True, was_denied=True)


class Tool(NamedTuple):
    schema: rpc.ToolSchema
    use: Callable[[Json], Awaitable[ToolResult]]
    """Carries out a call, given the arguments that the model wrote."""
    is_read_only: bool = False


class ToolError(Exception):
    """A call that cannot work. The message tells the model what to do instead."""


class DeniedError(Exception):
    """A call that is not permitted. The message is the reason."""


_PYTHON_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}


def make_schema(name: str, description: str, /, **arguments: str) -> rpc.ToolSchema:
    """Describe a built-in tool. Each argument is given as its JSON type, followed by `?` if it may be left out."""
    properties = {argument: {"type": kind.rstrip("?")} for argument, kind in arguments.items()}
    required = [argument for argument, kind in arguments.items() if not kind.endswith("?")]
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
    }


def parse_arguments(text: str) -> Json:
    """Parse the arguments that a model wrote, or raise ToolError. Blank text means no arguments."""
    try:
        arguments = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object.")
    return arguments


def check_arguments(arguments: Json, schema: rpc.ToolSchema) -> Json:
    """Check a model's arguments against a schema from `make_schema`, and return them without nulls.

    Some models give null for what they leave out.
    """
    properties = schema["inputSchema"]["properties"]
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name not in properties:
            raise ToolError(f"There is no argument {name!r}. There are: {', '.join(properties)}.")
        if type(value) not in _PYTHON_TYPES[properties[name]["type"]]:
            raise ToolError(f"{name} must be of type {properties[name]['type']}.")
    if missing := [name for name in schema["inputSchema"]["required"] if name not in given]:
        raise ToolError(f"Give {' and '.join(missing)}.")
    return given


def cut_middle(text: str, limit: int, *, already_cut: int = 0) -> str:
    """Shorten a text to `limit` characters from its start and its end, with a note of how many were cut between them.

    `already_cut` is how many characters the middle of the text has lost before.
    """
    if len(text) <= limit and not already_cut:
        return text
    half = min(limit, len(text)) // 2
    cut = len(text) - 2 * half + already_cut
    return f"{text[:half]}\n[roost: {cut:,} characters cut]\n{text[len(text) - half :]}"
