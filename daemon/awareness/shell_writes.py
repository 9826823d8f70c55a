"""The files that a shell command wrote: those that git shows as changed, and that were touched while it ran."""

import os
import sys
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from ...storage import awareness as stored
from ...storage.sessions import PeerRecord
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..resources.gate import is_read_only
from ..sessions.actor import Actor
from . import edits, git, paths
from .hazards import Forecast

MAX_FILES = 1000
_MAX_OPEN_COMMANDS = 16
# Linux stamps files from CLOCK_REALTIME_COARSE, which can lag by several ticks on a busy machine.
_FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME


class _OpenCommand(NamedTuple):
    """A command that has begun, and has not been seen to end."""

    line: str
    directory: str
    workspace: str
    since: float

    def forecast(self) -> Forecast:
        return Forecast(self.line, self.directory, self.workspace)


_OPEN_COMMANDS = Slot[dict[int, dict[str, _OpenCommand]]](lambda _: defaultdict(dict))
"""By the ids of the peer and the tool call. In the database, they would cost every check a commit."""


def begin(tx: Transaction, actor: Actor, call_id: str, line: str) -> None:
    """Note when the actor's tool call begins to run a line. Only a peer's latest few open commands are kept."""
    own = _OPEN_COMMANDS.of(tx.engine)[actor.peer().id]
    command = _OpenCommand(line, actor.caller.directory, actor.workspace, time.clock_gettime(_FILE_CLOCK))

    def remember() -> None:
        own[call_id] = command
        if len(own) > _MAX_OPEN_COMMANDS:
            oldest = next(iter(own))
            del own[oldest]

    tx.after_commit(remember)


def end(tx: Transaction, actor: Actor, call_id: str) -> list[str]:
    """Return the absolute paths of the files that a tool call's command wrote since `begin`.

    A file that still holds what another peer wrote is left out.
    """
    peer_id, by_peer = actor.peer().id, _OPEN_COMMANDS.of(tx.engine)
    command = by_peer[peer_id].get(call_id)
    if not command:
        return []
    tx.after_commit(by_peer[peer_id].pop, call_id, None)
    others = [each for id, commands in by_peer.items() if id != peer_id for each in commands.values()]
    written = []
    for path, digest in tx.off_loop(_touched_files, command, others, key=call_id).items():
        target = paths.resolve(tx, actor, path)
        recorded = tx.db.all(stored.EDITS_OF_PATH, project_id=target.project_id, path=target.path) if target else []
        if not any(edit.peer_id != peer_id and edit.digest == digest for edit in recorded):
            written.append(path)
    return written


def _touched_files(command: _OpenCommand, others: list[_OpenCommand]) -> dict[str, str]:
    """Return the digests, by path, of the files that changed while a command ran. This blocks.

    A file that the command does not name is left out if one of the other peers' open commands names it.
    """
    forecast, workspace = command.forecast(), command.workspace
    if not forecast.problem and all(map(is_read_only, forecast.line.steps)):
        return {}
    candidates = list(forecast.written)
    if status := git.status(workspace, []):
        candidates += [f"{workspace}/{path}" for path, changes in status.changes.items() if changes & git.UNCOMMITTED]
    touched = [
        path for path in dict.fromkeys(candidates) if not os.path.isdir(path) and _changed_at(path) >= command.since
    ]
    if unnamed := set(touched).difference(forecast.written):
        nearby = (other for other in others if other.workspace == workspace)
        theirs = unnamed.intersection(path for other in nearby for path in other.forecast().written)
        touched = [path for path in touched if path not in theirs]
    return {path: edits.digest(path) for path in touched[:MAX_FILES]}


def _changed_at(path: str) -> float:
    """Return when a file last changed, or if it is gone, when its nearest existing folder did."""
    while True:
        with suppress(OSError, ValueError):
            return os.lstat(path).st_ctime
        path = os.path.dirname(path)


def forget_open_commands(tx: Transaction, peer: PeerRecord) -> None:
    """Forget a peer's open commands when its session ends."""
    tx.after_commit(_OPEN_COMMANDS.of(tx.engine).pop, peer.id, None)
