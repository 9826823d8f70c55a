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
from ...storage.database import Database, Row
from ...storage.sessions import projects
from ..core.call import Call
from ..core.transaction import Transaction
from . import claims, git, patterns
from .git import Change
from .paths import Target
from .patterns import Comparer

_HASHED_BYTES = 8 * 1024 * 1024
OUTSIDE_GIT_SECONDS = 24 * 3600


class Fate(NamedTuple):
    changes: frozenset[Change]
    """Empty once it is no longer in the workspace."""
    may_return: bool = False

    @property
    def standing(self) -> frozenset[Change]:
        return self.changes or frozenset[Change]({"stashed"} if self.may_return else ())


Fates = dict[tuple[int, float], Fate]
"""By each edit's id and time, so that a newer write is never judged by an older look."""


def under(db: Database, targets: Iterable[Target]) -> Iterator[tuple[Target, Row]]:
    """In any workspace of the project."""
    comparer, below = Comparer(), claims.by_stem(db, stored.EDITS_FROM_STEM)
    for target in targets:
        if patterns.is_many(target.path):
            near, text = below(target.project_id, patterns.stem(target.path)), patterns.literals(target.path)[0]
            comparer.spend(glances=len(near))
            found = [edit for path, edit in near if text in path and comparer.covers(target.path, path)]
        else:
            found = db.all(stored.EDITS_OF_PATH, project_id=target.project_id, path=target.path)
        yield from ((target, edit) for edit in found)


def digest(path: str) -> str:
    try:
        found = os.lstat(path)
        if not stat.S_ISREG(found.st_mode) or found.st_size > _HASHED_BYTES:
            return f"{found.st_size} {found.st_mtime_ns}"
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError:
        return ""


def look_at(workspace: str, edits: list[Row]) -> Fates:
    """Blocks. If git cannot say, the edits are left out, and so go on counting."""
    if not edits:
        return {}
    place = places.locate(workspace)
    if place.workspace != workspace or not place.git_directory:
        recent = [edit for edit in edits if time.time() - edit.at < OUTSIDE_GIT_SECONDS]
        there = {edit.id for edit in recent if os.path.lexists(f"{workspace}/{edit.path}")}
        return {(edit.id, edit.at): Fate(git.UNCOMMITTED if edit.id in there else frozenset()) for edit in edits}
    status = git.status(workspace, sorted({edit.path for edit in edits}))
    if not status:
        return {}
    doubtful = [edit for edit in edits if edit.shelved or edit.base != status.commit]
    altered = {edit.id for edit in doubtful if digest(f"{workspace}/{edit.path}") != edit.digest}
    committed = _committed(workspace, status.commit, doubtful)
    fates = {}
    for edit in edits:
        # Once its own change has been committed or has left, other content in the file is somebody else's.
        is_anothers = edit.id in altered and (edit.shelved or edit.id in committed)
        changes = frozenset[Change]() if is_anothers else status.of(edit.path)
        fates[edit.id, edit.at] = Fate(changes, may_return=status.has_stash and edit.id not in committed)
    return fates


def _committed(workspace: str, head: str | None, edits: list[Row]) -> set[int]:
    by_base = defaultdict(list)
    for edit in edits:
        by_base[edit.base].append(edit)
    ids = set()
    for base, same in by_base.items():
        if head and base != head:
            touched = git.changed_between(workspace, base, head, [edit.path for edit in same])
            ids |= {edit.id for edit in same if edit.path in touched}
    return ids


def settle(tx: Transaction, fates: Fates) -> None:
    """Forget the edits that are committed or reverted."""
    for (id, at), fate in fates.items():
        edit = tx.db.get(stored.edits, id)
        if not edit or edit.at != at or (fate.changes and not edit.shelved):
            continue
        if not (fate.changes or fate.may_return):
            tx.db.run(stored.DROP_EDIT, id=id)
            claim = tx.db.one(stored.OWN_CLAIM, peer_id=edit.peer_id, workspace=edit.workspace, path=edit.path)
            if claim and claim.automatic:
                claims.drop(tx, claim)
        elif bool(edit.shelved) == bool(fate.changes):
            tx.db.update(stored.edits, edit, shelved=not fate.changes)
        else:
            continue
        event = "file_edit_returned" if fate.changes else "file_edit_ended"
        tx.emit(event, tx.db.get(projects, edit.project_id).name, workspace=edit.workspace, path=edit.path)


def standing(call: Call, edits: Iterable[Row]) -> dict[int, frozenset[Change]]:
    """How each of these edits stands now, by its id. Call it once in a request, before any write."""
    by_workspace: dict[str, dict[int, Row]] = defaultdict(dict)
    for edit in edits:
        by_workspace[edit.workspace][edit.id] = edit
    fates: Fates = {}
    for workspace, there in by_workspace.items():
        fates |= call.tx.off_loop(look_at, workspace, list(there.values()), key=workspace)
    settle(call.tx, fates)
    unseen = Fate(git.UNCOMMITTED)
    return {
        id: fates.get((id, edit.at), unseen).standing for there in by_workspace.values() for id, edit in there.items()
    }
