"""Following HEAD in the workspaces that peers are working in, and telling them when it moves."""

import contextlib
import math
import os
from functools import partial

import trio

from ...peers.protocol import places
from ...storage import awareness as stored
from ...storage import sessions
from ...storage.awareness import HeadRecord
from ...storage.sessions import PeerRecord
from ..core.engine import Engine
from ..core.transaction import Transaction
from ..messaging import system_mail
from ..sessions import directory
from . import edits, findings, git
from .git import Head

_SETTLE_SECONDS = 0.05
"""Git writes several files for one move, so a look waits this long after the first."""
_POLL_SECONDS = 2.0
"""How often git's files are checked where the system cannot report changes to them."""
_RECENT_SECONDS = 60


def follow(tx: Transaction, workspace: str) -> str | None:
    """Read a workspace's HEAD, watch it from now on, and return its commit. Call this before any database write."""
    if not places.locate(workspace).git_directory:
        return None
    known = tx.db.one(stored.HEAD_OF, workspace=workspace)
    head = tx.off_loop(git.head, workspace, (known.branch, known.commit) if known else None, key=workspace)
    if known:
        _note_move(tx, known, head)
    else:
        tx.db.insert(stored.heads, workspace=workspace, branch=head.branch, commit=head.commit, read_at=head.read_at)
        tx.after_commit(tx.engine.start_once, _watch, workspace)
    return head.commit


def expect_move(tx: Transaction, workspace: str, peer: PeerRecord, *, only_commit: bool) -> None:
    """Note that a peer is about to move HEAD itself, so that it is not told of that move."""
    if known := tx.db.one(stored.HEAD_OF, workspace=workspace):
        tx.db.update(stored.heads, known, mover_id=peer.id, mover_at=tx.now, mover_commits=only_commit)


def recover_heads(tx: Transaction) -> None:
    """Watch again the workspaces that an earlier daemon was following."""
    for known in tx.db.all(stored.HEADS):
        tx.after_commit(tx.engine.start_once, _watch, known.workspace)


async def _watch(engine: Engine, workspace: str) -> None:
    """Look at a workspace's HEAD and edits whenever git's files change, for as long as the workspace is followed."""
    changed = trio.Event()
    last_stamps = None

    def on_change() -> None:
        changed.set()

    while known := engine.db.one(stored.HEAD_OF, workspace=workspace):
        changed = trio.Event()
        files = _git_files(places.locate(workspace), known.branch)
        has_file_events = engine.file_events.once(files, on_change)
        stamps = [_stamp(file) for file in files]
        if stamps != last_stamps:
            last_stamps = stamps
            recorded = engine.db.all(stored.EDITS_IN, workspace=workspace)
            head = await trio.to_thread.run_sync(git.head, workspace, (known.branch, known.commit))
            statuses = await trio.to_thread.run_sync(edits.read_statuses, workspace, recorded, abandon_on_cancel=True)
            engine.schedule(partial(_store_look, workspace=workspace, head=head, statuses=statuses))
            if head.branch != known.branch:
                changed.set()  # The new branch is another file to watch.
        with trio.move_on_after(math.inf if has_file_events else _POLL_SECONDS):
            await changed.wait()
        await trio.sleep(_SETTLE_SECONDS)


def _git_files(place: places.Place, branch: str | None) -> list[str]:
    """Return the files that git rewrites when HEAD moves, or when an edit is committed, stashed or reverted."""
    own = place.git_directory or f"{place.workspace}/.git"
    shared = ["packed-refs", "reftable/tables.list"]
    if branch:
        shared.append(f"refs/heads/{branch}")
    return [
        *(f"{own}/{name}" for name in ("HEAD", "index", "reftable/tables.list")),
        *(f"{place.project}/{name}" for name in shared),
    ]


def _stamp(path: str) -> tuple[int, int] | None:
    """Return a value that changes whenever a file is written or replaced, or None if there is no such file."""
    with contextlib.suppress(OSError):
        found = os.stat(path)
        return found.st_ino, found.st_ctime_ns
    return None


def _store_look(tx: Transaction, workspace: str, head: Head, statuses: edits.Statuses) -> None:
    """Store the HEAD and the edits' statuses that `_watch` read. Stop watching if no online peer or edit is left."""
    known = tx.db.one(stored.HEAD_OF, workspace=workspace)
    if known and (head.branch or head.commit):
        _note_move(tx, known, head)
    edits.apply_statuses(tx, statuses)
    if not (tx.db.one(sessions.ONLINE_IN, workspace=workspace) or tx.db.one(stored.EDITS_IN, workspace=workspace)):
        tx.db.run(stored.DROP_HEAD, workspace=workspace)


def _note_move(tx: Transaction, known: HeadRecord, head: Head) -> None:
    """If `head` differs from the known one, store it, and tell the peers that are online or have edits there."""
    # A reading that is far older than the stored one means that the clock was set back, and not that it came late.
    is_outdated = 0 < known.read_at - head.read_at < _RECENT_SECONDS
    if is_outdated or (known.branch, known.commit) == (head.branch, head.commit):
        return
    workspace = known.workspace
    tx.db.update(
        stored.heads, known, branch=head.branch, commit=head.commit, read_at=head.read_at, mover_id=None, mover_at=None
    )
    online = tx.db.all(sessions.ONLINE_IN, workspace=workspace)
    author_ids = {edit.peer_id for edit in tx.db.each(stored.EDITS_IN, workspace=workspace)}
    affected = [tx.db.require(sessions.peers, id) for id in sorted(author_ids | {peer.id for peer in online})]
    if affected:
        project = affected[0].project
        tx.emit("workspace_head_moved", project, workspace=workspace, branch=head.branch, commit=head.commit)
    if head.branch != known.branch:
        for peer in online:
            directory.announce(tx, "session_peer_updated", peer)

    is_commit = head.action == "commit" and head.branch == known.branch
    mover_id = _expected_mover_id(known, tx.now, is_commit=is_commit)
    cause = f" (git {head.action})" if head.action.replace("-", "").isalpha() else ""
    text = f"HEAD moved in {workspace}: it was {_describe(known)} and is now {_describe(head)}{cause}."
    for peer in affected:
        # A peer that is alone presumably made the move itself, and hears of it only if its work is at stake.
        is_alone = all(other.id == peer.id for other in online)
        is_at_stake = peer.id in author_ids and not is_commit
        if peer.id != mover_id and (is_at_stake or not is_alone) and findings.wants_warnings(tx, peer):
            system_mail.tell(tx, peer, "head", text, supersedes=True, wakes=False)


def _expected_mover_id(known: HeadRecord, now: float, *, is_commit: bool) -> int | None:
    """Return the id of the peer that was recently about to make a move of this kind, if there is one."""
    if not known.mover_at or abs(now - known.mover_at) >= _RECENT_SECONDS:
        return None
    return known.mover_id if is_commit or not known.mover_commits else None


def _describe(head: Head | HeadRecord) -> str:
    return f"{head.branch or 'detached'} at {(head.commit or 'nothing')[:8]}"
