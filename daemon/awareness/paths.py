"""Paths as Roost compares them: with links resolved, and relative to the workspace that they are really in."""

import os
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from ...peers.protocol import RoostError, places
from ..core.call import Call
from ..sessions import directory
from ..text.shell_lines.steps import MAX_PATH_CHARACTERS
from .patterns import WHOLE

MAX_PATHS = 10_000
MAX_PARTS = 200_000


def _are_few(paths: list[str]) -> list[str]:
    if sum(path.count("/") + 1 for path in paths) > MAX_PARTS:
        raise ValueError(f"should have at most {MAX_PARTS:,} parts in all")
    return paths


Paths = Annotated[
    list[Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=MAX_PATH_CHARACTERS)]],
    Field(max_length=MAX_PATHS, description="Absolute, or relative to the caller's directory."),
    AfterValidator(_are_few),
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
