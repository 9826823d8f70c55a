"""The files that a shell command wrote: those that git shows as changed, and that were touched while it ran."""

import os
import sys
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from ...storage import awareness as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.transaction import Transaction
from ..resources.gate import is_read_only
from . import edits, git, paths
from .hazards import Forecast

MAX_FILES = 1000
_MAX_OPEN_COMMANDS = 16
# Linux stamps files from CLOCK_REALTIME_COARSE, which can lag by several ticks on a busy machine.
_FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME


class _Command(NamedTuple):
    line: str
    directory: str
    workspace: str
    since: float

    def forecast(self) -> Forecast:
        return Forecast(self.line, self.directory, self.workspace)


_open: dict[int, dict[str, _Command]] = defaultdict(dict)
"""By peer and call, those that have not been seen to end. On disk, this would cost every check a commit."""


def begin(call: Call, peer: Row, tool: str, line: str) -> None:
    def note(own: dict[str, _Command], command: _Command) -> None:
        own[tool] = command
        if len(own) > _MAX_OPEN_COMMANDS:
            del own[next(iter(own))]

    since = time.clock_gettime(_FILE_CLOCK)
    call.tx.after_commit(note, _open[peer.id], _Command(line, call.caller.directory, call.caller.workspace, since))


def end(call: Call, peer: Row, tool: str) -> list[str]:
    """What the command wrote. A file that still holds what another peer wrote is that peer's."""
    if not (command := _open[peer.id].get(tool)):
        return []
    call.tx.after_commit(_open[peer.id].pop, tool, None)
    others = [each for id, own in _open.items() if id != peer.id for each in own.values()]
    found = []
    for path, digest in call.tx.off_loop(_touched, command, others, key=tool).items():
        target = paths.resolve(call, path)
        same = call.db.all(stored.EDITS_OF_PATH, project_id=target.project_id, path=target.path) if target else []
        if not any(edit.peer_id != peer.id and edit.digest == digest for edit in same):
            found.append(path)
    return found


def _touched(command: _Command, others: list[_Command]) -> dict[str, str]:
    """A file that only another peer's open command names is left to that one."""
    forecast, workspace, since = command.forecast(), command.workspace, command.since
    if not forecast.problem and all(map(is_read_only, forecast.line.steps)):
        return {}
    status = git.status(workspace, [])
    changed = (path for path, how in status.changes.items() if how & git.UNCOMMITTED) if status else ()
    candidates = dict.fromkeys([*forecast.written, *(f"{workspace}/{path}" for path in changed)])
    touched = [path for path in candidates if not os.path.isdir(path) and _changed_at(path) >= since]
    if unnamed := set(touched).difference(forecast.written):
        rivals = (other for other in others if other.workspace == workspace)
        theirs = unnamed.intersection(path for other in rivals for path in other.forecast().written)
        touched = [path for path in touched if path not in theirs]
    return {path: edits.digest(path) for path in touched[:MAX_FILES]}


def _changed_at(path: str) -> float:
    """For a file that is gone, when its nearest folder last changed."""
    while True:
        with suppress(OSError, ValueError):
            return os.lstat(path).st_ctime
        path = os.path.dirname(path)


def forget_open_commands(tx: Transaction, peer: Row) -> None:
    tx.after_commit(_open.pop, peer.id, None)
