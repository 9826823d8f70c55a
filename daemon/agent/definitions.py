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
_NARROWING: dict[str | None, Literal["plan", "restricted"]] = {
    "plan": "plan",
    "restricted": "restricted",
    "dontAsk": "restricted",
}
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
def understand(path: str, content: bytes) -> Definition:
    header, body = headers.read(content, _Header)
    tools = header.allowed_tools if header.tools is None else header.tools
    if header.disallowed_tools:
        tools = [*(["*"] if tools is None else tools), *(f"!{name}" for name in header.disallowed_tools)]
    return Definition(
        name=header.name or _stem(path),
        description=headers.one_line(header.description),
        prompt=body,
        tools=tools,
        model=None if header.model == "inherit" else header.model,
        max_turns=header.max_turns,
        mode=_NARROWING.get(header.permission_mode),
        source="built in" if path.startswith(f"{sources.BUILT_IN}/") else path,
    )


def _by_name(tx: Transaction, standpoint: Standpoint) -> dict[str, Definition | str]:
    """A broken file keeps its name, so that a wider agent of that name does not run in its place."""
    found: dict[str, Definition | str] = {}
    for path, each in sources.load(tx, standpoint, "agents", understand):
        if not isinstance(each, UnreadableDocument):
            found[each.name.lower()] = each
        elif not (isinstance(each, sources.Untrusted) and _stem(path).lower() in found):
            found[_stem(path).lower()] = sources.problem(path, each)
    return found


def every(tx: Transaction, standpoint: Standpoint) -> list[Definition]:
    """Those that can be used. The standpoint is a caller, a peer or a host."""
    return [each for _, each in sorted(_by_name(tx, standpoint).items()) if isinstance(each, Definition)]


def find(tx: Transaction, standpoint: Standpoint, name: str | None) -> Definition:
    """With no name, the agent that has no special role."""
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
