"""Starting teams and goal workers, for the shell and the Python client alike."""

import os
import shutil
from typing import Any

from .flow import Flow
from .host.launch import submit
from .link import Link
from .protocol import RoostError
from .text_files import read_text


def run_team(link: Link, file: str, **params: Any) -> Flow[dict[str, Any]]:
    text = yield lambda: read_text(file, link.hello["path"])
    return (yield from submit(link, "teams.run", {"file": file, "text": text, **params}))


def cancel_team(link: Link, **named: str | None) -> Flow[dict[str, Any]]:
    """The team, once its processes are gone."""
    team = yield from link.call("teams.cancel", named)
    return (yield from link.call("teams.wait", {"id": team["id"], "wait": None}))


def start_worker(link: Link, command: list[str], **params: Any) -> Flow[dict[str, Any]]:
    if isinstance(command, str):
        raise RoostError("INVALID_PARAMS", "Give the command as a list: the program, then its arguments.")
    # Otherwise one typing mistake would block every goal in the queue.
    program = command[0] if command else ""
    if not shutil.which(os.path.join(link.hello["path"], program) if "/" in program else program):
        raise RoostError(
            "INVALID_PARAMS", f"{program!r} is not a program that can be run here. For a shell line, use: sh -c 'LINE'"
        )
    return (yield from submit(link, "workers.start", {"command": command, **params}))
