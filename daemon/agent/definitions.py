"""Agent definitions: Markdown whose front matter narrows an agent, and whose body is its role."""

import functools
import os
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ...peers.protocol import RoostError
from ..config.fields import Count
from ..config.resolver import Standpoint
from ..core.table import Result
from ..core.transaction import Transaction
from ..text.documents import UnreadableDocument
from ..text.explain import quoted, suggestion
from . import headers, sources, tool_names

Tools = Annotated[list[str] | None, BeforeValidator(tool_names.translate)]
_NARROWING_MODES: dict[str | None, Literal["plan", "restricted"]] = {
    "plan": "plan",
    "restricted": "restricted",
    "dontAsk": "restricted",
}
"""A definition can only narrow the mode, so the other modes are accepted and ignored."""
_Mode = Literal[
    "plan", "restricted", "dontAsk", "interactive", "unrestricted",
    "default", "manual", "acceptEdits", "auto", "bypassPermissions",
]  # fmt: skip


class _Header(headers.Header):
    tools: Tools = None
    allowed_tools: Tools = None
    disallowed_tools: Tools = None
    model: str | None = None
    max_turns: Count | None = None
    permission_mode: _Mode | None = None


class Definition(Result):
    name: str
    description: str
    prompt: str
    tools: Annotated[list[str] | None, Field(description="Globs of names; `!GLOB` takes away; null is all.")] = None
    model: str | None = None
    max_turns: int | None = None
    mode: Annotated[Literal["plan", "restricted"] | None, Field(description="The widest mode that it runs in.")] = None
    source: Annotated[str, Field(description="Its file, or `built in`.")]


GENERAL = Definition(name="roost", description="Does whatever is asked.", prompt="", source="built in")


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".md")


@functools.lru_cache(sources.MAX_FILES)
def parse(path: str, content: bytes) -> Definition:
    """Read a definition's file. Raises UnreadableDocument if it is broken."""
    header, body = headers.read(content, _Header)
    tools = header.allowed_tools if header.tools is None else header.tools
    if header.disallowed_tools:
        allowed = ["*"] if tools is None else tools
        tools = [*allowed, *(f"!{name}" for name in header.disallowed_tools)]
    return Definition(
        name=header.name or _stem(path),
        description=headers.one_line(header.description),
        prompt=body,
        tools=tools,
        model=None if header.model == "inherit" else header.model,
        max_turns=header.max_turns,
        mode=_NARROWING_MODES.get(header.permission_mode),
        source="built in" if path.startswith(f"{sources.BUILT_IN}/") else path,
    )


def _by_name(tx: Transaction, standpoint: Standpoint) -> dict[str, Definition | str]:
    """Return each definition, or what is wrong with its file, by its name in lower case.

    A broken file keeps its name, so that a wider agent of that name does not run in its place.
    """
    found: dict[str, Definition | str] = {}
    for path, each in sources.load(tx, standpoint, "agents", parse):
        if not isinstance(each, UnreadableDocument):
            found[each.name.lower()] = each
        elif not (isinstance(each, sources.Untrusted) and _stem(path).lower() in found):
            found[_stem(path).lower()] = sources.problem(path, each)
    return found


def usable(tx: Transaction, standpoint: Standpoint) -> list[Definition]:
    """Return the definitions that a caller, a peer or a host can use, sorted by name."""
    return [each for _, each in sorted(_by_name(tx, standpoint).items()) if isinstance(each, Definition)]


def find(tx: Transaction, standpoint: Standpoint, name: str | None) -> Definition:
    """Return the definition with a name, or raise an error. With no name, return the agent that has no special role."""
    if not name:
        return GENERAL
    known = {GENERAL.name: GENERAL} | _by_name(tx, standpoint)
    found = known.get(name.lower())
    if isinstance(found, str):
        raise RoostError("INVALID_CONFIG", f"The agent {quoted(name)} cannot be used. {found}")
    if not found:
        hint = suggestion(name, known) or " `roost agents definitions` lists them."
        raise RoostError("NOT_FOUND", f"There is no agent {quoted(name)}.{hint}")
    return found
