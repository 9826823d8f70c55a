"""The files that a shell command wrote: those that git shows as changed, and that were touched while it ran."""

import os
from contextlib import suppress

from ...storage import awareness as stored
from ...storage.database import Row
from ..call import Call
from ..resources.gate import is_read_only
from . import edits, git, paths
from .hazards import Forecast

MAX_FILES = 1000
# Files are stamped from a clock that lags by up to a tick.
_CLOCK_TICK_SECONDS = 0.01


def find(call: Call, peer: Row, line: str, since: float) -> list[str]:
    """A file that still holds what another peer wrote is that peer's."""
    found = []
    for path, digest in call.off_loop(_touched, line, call.caller.directory, call.caller.workspace, since).items():
        target = paths.resolve(call, path)
        same = call.db.all(stored.EDITS_OF_PATH, project_id=target.project_id, path=target.path) if target else []
        if not any(edit.peer_id != peer.id and edit.digest == digest for edit in same):
            found.append(path)
    return found


def _touched(line: str, directory: str, workspace: str, since: float) -> dict[str, str]:
    forecast = Forecast(line, directory, workspace)
    if not forecast.problem and all(map(is_read_only, forecast.line.steps)):
        return {}
    status = git.status(workspace, [])
    changed = (path for path, how in status.changes.items() if how & git.UNCOMMITTED) if status else ()
    candidates = dict.fromkeys([*forecast.written, *(f"{workspace}/{path}" for path in changed)])
    touched = [
        path for path in candidates if not os.path.isdir(path) and _changed_at(path) >= since - _CLOCK_TICK_SECONDS
    ]
    return {path: edits.digest(path) for path in touched[:MAX_FILES]}


def _changed_at(path: str) -> float:
    """For a file that is gone, when its nearest folder last changed."""
    while True:
        with suppress(OSError, ValueError):
            return os.lstat(path).st_ctime
        path = os.path.dirname(path)
