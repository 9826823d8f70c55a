"""Starting teams and goal workers, for the shell and the Python client alike."""

import os
import shutil
from typing import Any

from .flow import Flow
from .host.launch import submit
from .link import Link
from .protocol import GRANTS_VARIABLE, RoostError
from .text_files import read_text


def _base(link: Link, worktrees: bool) -> Flow[str | None]:
    if not worktrees:
        return None
    from .worktrees import snapshot

    workspace = (yield from link.connect())["workspace"]
    return (yield lambda: snapshot(workspace))


def _submit_team(link: Link, method: str, params: dict[str, Any]) -> Flow[dict[str, Any]]:
    return (yield from submit(link, method, {**params, "grants": os.environ.get(GRANTS_VARIABLE, "")}))


def run_team(link: Link, file: str | None, *, worktrees: bool, **params: Any) -> Flow[dict[str, Any]]:
    """With no file, the team is open."""
    if file is not None:
        params |= {"file": file, "text": (yield lambda: read_text(file, link.hello["path"]))}
    return (yield from _submit_team(link, "teams.run", {"base": (yield from _base(link, worktrees)), **params}))


def resume_team(link: Link, **params: Any) -> Flow[dict[str, Any]]:
    return (yield from _submit_team(link, "teams.resume", params))


def end_team(link: Link, method: str, **named: str | None) -> Flow[dict[str, Any]]:
    """The team, once its processes are gone."""
    team = yield from link.call(method, named)
    return (yield from link.call("teams.wait", {"id": team["id"], "wait": None}))


def start_worker(link: Link, command: list[str], *, worktrees: bool, **params: Any) -> Flow[dict[str, Any]]:
    if isinstance(command, str):
        raise RoostError("INVALID_PARAMS", "Give the command as a list: the program, then its arguments.")
    # Otherwise one typing mistake would block every goal in the queue.
    program = command[0] if command else ""
    if not shutil.which(os.path.join(link.hello["path"], program) if "/" in program else program):
        raise RoostError(
            "INVALID_PARAMS", f"{program!r} is not a program that can be run here. For a shell line, use: sh -c 'LINE'"
        )
    return (
        yield from submit(
            link, "workers.start", {"command": command, "base": (yield from _base(link, worktrees)), **params}
        )
    )
