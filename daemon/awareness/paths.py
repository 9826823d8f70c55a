"""Paths as Roost compares them: with links resolved, and relative to the workspace that they are really in."""

import os
import re
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

from pydantic import Field

from ...peers.protocol import RoostError
from ..call import Call
from ..sessions import directory, places

WHOLE = "./"
STEM_CHARACTERS = 128
LAST_CHARACTER = "\U0010ffff"
_UP_TO_LAST_WILDCARD = re.compile(r"\A.*[*?\]]", re.DOTALL)
_WILDCARD = re.compile(r"[*?\[]")

Paths = Annotated[
    list[Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4096)]],
    Field(max_length=10_000, description="Absolute, or relative to the caller's directory."),
]


class Target(NamedTuple):
    project_id: int
    workspace: str
    path: str
    """A folder's ends in a slash."""


def resolve(call: Call, written: str) -> Target | None:
    """None for a path that is in no workspace."""
    caller = call.caller
    real = os.path.realpath(os.path.join(caller.directory, written))
    if not places.is_text(real):
        return None
    slash = "/" if written.endswith("/") or os.path.isdir(real) else ""
    folder, top = real if slash else os.path.dirname(real), caller.workspace.rstrip("/")
    # Most paths are in the caller's workspace, with no other checkout on the way there.
    while folder.startswith(f"{top}/") and folder != "/" and not os.access(f"{folder}/.git", os.F_OK):
        folder = os.path.dirname(folder)
    if folder == caller.workspace:
        return Target(caller.project_id, folder, relative(real, folder, slash))
    place = places.locate(folder)
    if not place.git_directory:
        return None
    return Target(directory.project_at(call.tx, place).id, place.workspace, relative(real, place.workspace, slash))


def resolve_inside(call: Call, written: str) -> Target:
    if target := resolve(call, written):
        return target
    raise RoostError("INVALID_PARAMS", f"{written} is outside this workspace, {call.caller.workspace}, and any other.")


def relative(real: str, workspace: str, slash: str = "") -> str:
    return WHOLE if real == workspace else real[len(workspace.rstrip("/")) + 1 :] + slash


def is_many(path: str) -> bool:
    return path.endswith("/") or bool(_WILDCARD.search(path))


def stem(path: str) -> str:
    """What every path that this one covers starts with."""
    return "" if path == WHOLE else _WILDCARD.split(path, maxsplit=1)[0].removesuffix("/")[:STEM_CHARACTERS]


def covers(pattern: str, path: str) -> bool:
    """A pattern covers what it matches and all that is inside that. `*` stays in a folder, and `**` crosses them."""
    return _may_meet(pattern, path) and _walk(pattern, path)[0]


def _may_meet(pattern: str, path: str) -> bool:
    """A quick no: whatever a pattern covers holds the text after its last wildcard."""
    return pattern == WHOLE or _UP_TO_LAST_WILDCARD.sub("", pattern).strip("/") in path


def overlap(one: str, other: str) -> bool:
    """Two patterns can overlap in ways that this does not see, such as `a*` and `*b`."""
    for pattern, path in ((one, other), (other, one)):
        if _walk(pattern, path)[1] if path.endswith("/") else covers(pattern, path):
            return True
    return False


def _walk(pattern: str, path: str) -> tuple[bool, bool]:
    """Whether the pattern is used up along the path, and whether it could still match further down."""
    words = _names(pattern)

    def with_skips(reached: set[int]) -> set[int]:
        for place in range(len(words)):
            if place in reached and words[place] == "**":
                reached.add(place + 1)
        return reached

    reached = with_skips({0})
    for name in _names(path):
        if len(words) in reached or not reached:
            break
        # Equal names match too, for files such as `[id].tsx`.
        reached = with_skips(
            {n + (words[n] != "**") for n in reached if words[n] == name or fnmatchcase(name, words[n])}
        )
    return len(words) in reached, bool(reached)


def _names(path: str) -> list[str]:
    return [] if path == WHOLE else path.removesuffix("/").split("/")
