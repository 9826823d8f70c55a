"""Following HEAD in the workspaces that peers are working in, and telling them when it moves."""

import contextlib
import math
import os
from functools import partial

import trio

from ...peers.protocol import places
from ...storage import awareness as stored
from ...storage import sessions
from ...storage.database import Row
from ..config.resolver import RESOLVER
from ..core.engine import Engine
from ..core.transaction import Transaction
from ..messaging import system_mail
from ..sessions import directory
from . import edits, git
from .git import Head

_SETTLE_SECONDS = 0.05
_WITHOUT_EVENTS_SECONDS = 2.0
_RECENT_SECONDS = 60


def follow(tx: Transaction, workspace: str) -> str | None:
    """Make sure that a workspace is followed, and give its commit. Call it before any write."""
    if not places.locate(workspace).git_directory:
        return None
    known = tx.db.one(stored.HEAD_OF, workspace=workspace)
    head = tx.off_loop(git.head, workspace, known and (known.branch, known.commit), key=workspace)
    if known:
        _note(tx, known, head)
    else:
        tx.db.insert(stored.heads, workspace=workspace, branch=head.branch, commit=head.commit, read_at=head.read_at)
        tx.after_commit(tx.engine.start_once, _watch, workspace)
    return head.commit


def expect_move(tx: Transaction, workspace: str, peer: Row, *, only_commit: bool) -> None:
    """The peer is about to move HEAD itself, and need not hear of it."""
    if known := tx.db.one(stored.HEAD_OF, workspace=workspace):
        tx.db.update(stored.heads, known, mover_id=peer.id, mover_at=tx.now, mover_commits=only_commit)


def recover_heads(tx: Transaction) -> None:
    for known in tx.db.all(stored.HEADS):
        tx.after_commit(tx.engine.start_once, _watch, known.workspace)


async def _watch(engine: Engine, workspace: str) -> None:
    changed, last = trio.Event(), None

    def on_change() -> None:
        changed.set()

    while known := engine.db.one(stored.HEAD_OF, workspace=workspace):
        changed, files = trio.Event(), _files(places.locate(workspace), known.branch)
        is_heard = engine.file_events.once(files, on_change)
        if (stamp := [_stamp(file) for file in files]) != last:
            last, recorded = stamp, engine.db.all(stored.EDITS_IN, workspace=workspace)
            head = await trio.to_thread.run_sync(git.head, workspace, (known.branch, known.commit))
            fates = await trio.to_thread.run_sync(edits.look_at, workspace, recorded, abandon_on_cancel=True)
            engine.schedule(partial(_apply, workspace=workspace, head=head, fates=fates))
            if head.branch != known.branch:
                changed.set()  # Its new branch is another file.
        with trio.move_on_after(math.inf if is_heard else _WITHOUT_EVENTS_SECONDS):
            await changed.wait()
        await trio.sleep(_SETTLE_SECONDS)


def _files(place: places.Place, branch: str | None) -> list[str]:
    """What git rewrites when HEAD moves, or when an edit is committed, stashed or reverted."""
    own = place.git_directory or f"{place.workspace}/.git"
    shared = ["packed-refs", "reftable/tables.list", *([f"refs/heads/{branch}"] if branch else [])]
    return [
        *(f"{own}/{name}" for name in ("HEAD", "index", "reftable/tables.list")),
        *(f"{place.project}/{name}" for name in shared),
    ]


def _stamp(path: str) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        found = os.stat(path)
        return found.st_ino, found.st_ctime_ns
    return None


def _apply(tx: Transaction, workspace: str, head: Head, fates: edits.Fates) -> None:
    known = tx.db.one(stored.HEAD_OF, workspace=workspace)
    if known and (head.branch or head.commit):
        _note(tx, known, head)
    edits.settle(tx, fates)
    if not (tx.db.one(sessions.ONLINE_IN, workspace=workspace) or tx.db.one(stored.EDITS_IN, workspace=workspace)):
        tx.db.run(stored.DROP_HEAD, workspace=workspace)


def _note(tx: Transaction, known: Row, head: Head) -> None:
    is_outdated = 0 < known.read_at - head.read_at < _RECENT_SECONDS
    if is_outdated or (known.branch, known.commit) == (head.branch, head.commit):
        return
    now = {"branch": head.branch, "commit": head.commit}
    tx.db.update(stored.heads, known, **now, read_at=head.read_at, mover_id=None, mover_at=None)
    online = tx.db.all(sessions.ONLINE_IN, workspace=known.workspace)
    authors = {edit.peer_id for edit in tx.db.each(stored.EDITS_IN, workspace=known.workspace)}
    present = [tx.db.one(sessions.BY_ID, id=id) for id in sorted(authors | {peer.id for peer in online})]
    if present:
        tx.emit("workspace_head_moved", present[0].project, workspace=known.workspace, **now)
    for peer in online if head.branch != known.branch else ():
        directory.announce(tx, "session_peer_updated", peer)
    is_commit = head.action == "commit" and head.branch == known.branch
    is_expected = (
        known.mover_at and abs(tx.now - known.mover_at) < _RECENT_SECONDS and (is_commit or not known.mover_commits)
    )
    by = f" (git {head.action})" if head.action.replace("-", "").isalpha() else ""
    text = f"HEAD moved in {known.workspace}: it was {_spell(known)} and is now {_spell(head)}{by}."
    for peer in present:
        # A peer that is alone made the move itself, for all that can be told, and hears only if its work is at stake.
        is_alone = all(other.id == peer.id for other in online)
        if (is_expected and peer.id == known.mover_id) or (is_alone and (is_commit or peer.id not in authors)):
            continue
        if is_told(tx, peer):
            system_mail.tell(tx, peer, "head", text, supersedes=True, wakes=False)


def _spell(head: Row) -> str:
    return f"{head.branch or 'detached'} at {(head.commit or 'nothing')[:8]}"


def is_told(tx: Transaction, peer: Row) -> bool:
    settings = RESOLVER.of(tx.engine).resolve_kept(peer).in_force
    return not settings or settings.sessions.awareness != "passive"
