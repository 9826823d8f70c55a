"""A tool's file, and the line that a call of it becomes."""

import functools
import json
from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ..agent import answers
from ..text.documents import UnreadableDocument
from ..text.explain import suggestion
from ..text.shell_lines import placeholders
from .manifest import Strict, like, read_json


class ToolFile(Strict):
    name: Annotated[str, like(r"(?!mcp__)[a-z][a-z0-9_]{0,63}", "in lower snake case and not start with mcp__")]
    description: Annotated[str, Field(min_length=1, max_length=1024)]
    parameters: dict[str, Any]
    handler: Annotated[str, Field(pattern=r"\S", max_length=8192)]
    source: str = ""
    """Autohand's files have it."""


@functools.lru_cache(500)
def understand(content: bytes) -> ToolFile:
    tool = read_json(content, ToolFile)
    if tool.parameters.get("type") != "object":
        raise UnreadableDocument('parameters: it should be a JSON Schema with "type": "object"')
    try:
        answers.check_schema(json.dumps(tool.parameters), "parameters: it")
    except RoostError as error:
        raise UnreadableDocument(error.message) from None
    known = tool.parameters.get("properties", {})
    for match in placeholders.PLACEHOLDER.finditer(tool.handler):
        if match[1] not in known:
            raise UnreadableDocument(f"handler: {match[0]} is not among its parameters.{suggestion(match[1], known)}")
    if danger := placeholders.danger(tool.handler, only_bare=True):
        raise UnreadableDocument(f"handler: {danger}")
    return tool


def line(tool: ToolFile, arguments: dict[str, Any]) -> str:
    properties = tool.parameters.get("properties", {})
    defaults = {
        name: each["default"] for name, each in properties.items() if each is not True and "default" in (each or ())
    }
    # Some models give null for what they leave out.
    values = defaults | {name: value for name, value in arguments.items() if value is not None}
    if fault := answers.misfit(json.dumps(tool.parameters), values):
        raise RoostError("INVALID_PARAMS", f"The arguments do not fit {tool.name}: {fault}.")
    if missing := sorted(set(placeholders.PLACEHOLDER.findall(tool.handler)) - values.keys()):
        raise RoostError("INVALID_PARAMS", f"Give {' and '.join(missing)}.")
    try:
        return placeholders.filled(tool.handler, lambda name: _word(values[name]))
    except UnreadableDocument as error:
        raise RoostError("TOO_LARGE", f"{tool.name}: {error}.") from None


def _word(value: Any) -> str:
    """Always in quotes, unlike `shlex.quote`'s, so that it cannot be an assignment or a file descriptor."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "'" + text.replace("'", "'\"'\"'") + "'"
