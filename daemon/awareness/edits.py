"""Whether a recorded edit is still uncommitted work. Roost records who wrote a file, and git says the rest."""

import hashlib
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...peers.protocol import places
from ...storage import awareness as stored
from ...storage.awareness import EditRecord
from ...storage.database import Database
from ...storage.sessions import projects
from ..core.transaction import Transaction
from . import claims, git, patterns
from .git import Change
from .paths import Target
from .patterns import Comparer

_HASHED_BYTES = 8 * 1024 * 1024
OUTSIDE_GIT_SECONDS = 24 * 3600
"""How long an edit counts in a workspace that has no repository."""


class EditStatus(NamedTuple):
    """What has become of an edit, according to git."""

    changes: frozenset[Change]
    """Empty once the edit is no longer in the workspace."""
    may_be_stashed: bool = False


Statuses = dict[tuple[int, float], EditStatus]
"""By each edit's id and time, so that a newer write is never judged by an older status."""


def covered_by(db: Database, targets: Iterable[Target]) -> Iterator[tuple[Target, EditRecord]]:
    """Yield each target with each edit whose path it covers, in any workspace of its project."""
    comparer, with_stem = Comparer(), claims.stem_search(db, stored.EDITS_FROM_STEM)
    for target in targets:
        if patterns.is_many(target.path):
            below = with_stem(target.project_id, patterns.stem(target.path))
            literal = patterns.literals(target.path)[0]
            comparer.spend(glances=len(below))
            found = [edit for path, edit in below if literal in path and comparer.covers(target.path, path)]
        else:
            found = db.all(stored.EDITS_OF_PATH, project_id=target.project_id, path=target.path)
        yield from ((target, edit) for edit in found)


def current_changes(tx: Transaction, edits: Iterable[EditRecord]) -> dict[int, frozenset[Change]]:
    """Ask git whether each edit is now staged, unstaged, stashed or gone, and return the answers by the edits' ids.

    The stored edits are brought up to date too.

    Git is asked once per workspace and request, so call this only once in a request, before any write.
    """
    by_workspace: dict[str, dict[int, EditRecord]] = defaultdict(dict)
    for edit in edits:
        by_workspace[edit.workspace][edit.id] = edit
    statuses: Statuses = {}
    for workspace, by_id in by_workspace.items():
        statuses |= tx.off_loop(read_statuses, workspace, list(by_id.values()), key=workspace)
    apply_statuses(tx, statuses)
    return {
        edit.id: _changes_of(statuses.get((edit.id, edit.at)))
        for by_id in by_workspace.values()
        for edit in by_id.values()
    }


def _changes_of(status: EditStatus | None) -> frozenset[Change]:
    """Return the kinds of change that an edit now is. If git gave no status, assume that it is still uncommitted."""
    if status is None:
        return git.UNCOMMITTED
    if not status.changes and status.may_be_stashed:
        return frozenset({"stashed"})
    return status.changes


def still_uncommitted(tx: Transaction, edits: list[EditRecord]) -> list[EditRecord]:
    """Ask git which of these edits are still uncommitted in their workspace, and return those.

    Like `current_changes`, it may be called only once in a request, before any write to the database.
    """
    changes = current_changes(tx, edits)
    return [edit for edit in edits if changes[edit.id] & git.UNCOMMITTED]


def digest(path: str) -> str:
    """Return a fingerprint of a file's content, or "" if it cannot be read. Large and special files are not hashed."""
    try:
        found = os.lstat(path)
        if not stat.S_ISREG(found.st_mode) or found.st_size > _HASHED_BYTES:
            return f"{found.st_size} {found.st_mtime_ns}"
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError:
        return ""


def read_statuses(workspace: str, edits: list[EditRecord]) -> Statuses:
    """Find out what has become of the edits of one workspace. This blocks. If git cannot say, the result is empty."""
    if not edits:
        return {}
    place = places.locate(workspace)
    if place.workspace != workspace or not place.git_directory:
        return {(edit.id, edit.at): _status_outside_git(edit) for edit in edits}
    status = git.status(workspace, sorted({edit.path for edit in edits}))
    if not status:
        return {}
    possibly_ended = [edit for edit in edits if edit.shelved or edit.base != status.commit]
    altered_ids = {edit.id for edit in possibly_ended if digest(f"{workspace}/{edit.path}") != edit.digest}
    committed_ids = _committed_ids(workspace, status.commit, possibly_ended)
    statuses: Statuses = {}
    for edit in edits:
        # Once an edit has been committed or has left the workspace, other content in its file is somebody else's.
        holds_other_work = edit.id in altered_ids and (edit.shelved or edit.id in committed_ids)
        changes = frozenset[Change]() if holds_other_work else status.of(edit.path)
        statuses[edit.id, edit.at] = EditStatus(
            changes, may_be_stashed=status.has_stash and edit.id not in committed_ids
        )
    return statuses


def _status_outside_git(edit: EditRecord) -> EditStatus:
    """Without a repository, an edit counts while it is recent and its file exists."""
    counts = time.time() - edit.at < OUTSIDE_GIT_SECONDS and os.path.lexists(f"{edit.workspace}/{edit.path}")
    return EditStatus(git.UNCOMMITTED if counts else frozenset())


def _committed_ids(workspace: str, head: str | None, edits: list[EditRecord]) -> set[int]:
    """Return the ids of the edits whose files differ between the commit that they were made on and `head`."""
    by_base: dict[str | None, list[EditRecord]] = defaultdict(list)
    for edit in edits:
        by_base[edit.base].append(edit)
    ids: set[int] = set()
    for base, on_base in by_base.items():
        if head and base != head:
            touched = git.changed_between(workspace, base, head, [edit.path for edit in on_base])
            ids |= {edit.id for edit in on_base if edit.path in touched}
    return ids


def apply_statuses(tx: Transaction, statuses: Statuses) -> None:
    """Bring the stored edits up to date with what git has said about them.

    An edit that was committed or reverted is deleted. One that has left the workspace but may be in a stash is kept and
    marked `shelved`, until it is seen in the workspace again.
    """
    for (id, at), status in statuses.items():
        edit = tx.db.get(stored.edits, id)
        if not edit or edit.at != at:
            continue
        if status.changes:
            if edit.shelved:
                tx.db.update(stored.edits, edit, shelved=False)
                _announce(tx, "file_edit_returned", edit)
        elif not status.may_be_stashed:
            _forget(tx, edit)
            _announce(tx, "file_edit_ended", edit)
        elif not edit.shelved:
            tx.db.update(stored.edits, edit, shelved=True)
            _announce(tx, "file_edit_ended", edit)


def _forget(tx: Transaction, edit: EditRecord) -> None:
    """Delete an edit, with the automatic claim that it made."""
    tx.db.run(stored.DROP_EDIT, id=edit.id)
    claim = tx.db.one(stored.OWN_CLAIM, peer_id=edit.peer_id, workspace=edit.workspace, path=edit.path)
    if claim and claim.automatic:
        claims.drop(tx, claim)


def _announce(tx: Transaction, event: str, edit: EditRecord) -> None:
    tx.emit(event, tx.db.require(projects, edit.project_id).name, workspace=edit.workspace, path=edit.path)
