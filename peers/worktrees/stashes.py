"""All worktrees share one list of stashes, so a task can leave its work there, or take the person's from there."""

import re
from typing import NamedTuple

from ..git import Git
from ..protocol import RoostError
from ..protocol.wording import readable
from . import trees
from .history import History
from .linked import LinkedWorktree
from .wording import listed

_DETACHED = "(no branch)"
_MADE_ON = re.compile(r"(?:WIP on|On) (\(no branch\)|\S+): ")
_SECONDS_UNTIL_RESET = 5
"""Making a stash ends with a reset, which for a large one comes this much later."""


class Stash(NamedTuple):
    commit: str
    parent: str
    made_at: int
    message: str

    @property
    def branch(self) -> str | None:
        """The branch on which the stash was made, according to its message."""
        found = _MADE_ON.match(self.message)
        return found[1] if found else None


def listing(git: Git) -> list[Stash]:
    """List the repository's stashes, newest first, as git numbers them."""
    lines = git.ask("log", "--walk-reflogs", "--format=%H%x00%P%x00%ct%x00%gs", "refs/stash", "--") or ""
    fields = (line.split("\0", 3) for line in lines.split("\n") if line)
    return [Stash(commit, parents.split()[0], int(at), message) for commit, parents, at, message in fields if parents]


def _files_of(git: Git, stash: str) -> str:
    """A tree of the files as they were stashed, untracked ones included."""
    untracked = trees.entries(git, f"{stash}^3") if git.commit_of(f"{stash}^3") else {}
    return trees.with_entries(git, git.tree_of(stash), untracked)


def give_back_taken(worktree: LinkedWorktree, git: Git, own: str) -> tuple[str, list[str]]:
    """Undo a `git stash pop` with which the task took one of the user's stashes.

    That happens easily: with nothing to stash, `git stash` does nothing, and the next `pop` takes whatever is there.
    The stash is put back on the list. Returns the task's tree `own` without the stash's changes, and notes.
    """
    record, present, notes = worktree.record, {stash.commit for stash in listing(git)}, []
    for commit, message in reversed(record.stashes_at_start.items()):
        is_gone = commit not in present and _may_be_the_persons(message)
        if not ((is_gone or commit in record.stashes_taken) and git.commit_of(commit)):
            continue
        # Revert the stash in the task's tree. If that changes nothing, the task never applied it.
        merged = trees.merge(git, base=_files_of(git, commit), ours=git.tree_of(f"{commit}^1"), theirs=own)
        if merged == (own, []):
            if is_gone:
                ref = worktree.store.keep_commit(git, commit)
                notes.append(f'The stash "{readable(message)}" was dropped while it ran. It is kept at {ref}.')
            continue
        record.stashes_taken = sorted({*record.stashes_taken, commit})
        worktree.save_record()
        if is_gone:
            git("stash", "store", "--quiet", "--message", message, commit)
        if merged.conflicts:
            raise RoostError("INVALID_STATE", f"it mixed a stash of yours with its work, in {listed(merged.conflicts)}")
        own = merged.tree
        notes.append(f'It took your stash "{readable(message)}". Roost has put that back, and left it out of the work.')
    return own, notes


def _may_be_the_persons(message: str) -> bool:
    """Whether a stash with this message may be the person's: it was made on no branch of Roost's, and not detached."""
    found = _MADE_ON.match(message)
    return not (found and (found[1] == _DETACHED or found[1].startswith(("roost/", "roost-"))))


def require_no_work_left(worktree: LinkedWorktree, git: Git, history: History, files: str) -> list[str]:
    """Raise if the task left changes in a stash, since its commit would lack them.

    `files` is a tree of the worktree's files. Returns a note for each stash that may be this task's or another's.
    """
    record, notes = worktree.record, []
    visited = {record.start, *(move.after for move in history.moves)}
    resets = {(move.after, move.at) for move in history.moves if move.message == "reset: moving to HEAD"}
    own_branches = {record.branch, git.current_branch(), *history.branches_left()}
    # In a stash's message, git 2.34 gives only the part of a branch's name after the last slash.
    own_branches |= {branch.rpartition("/")[2] for branch in own_branches if branch}
    for number, stash in enumerate(listing(git)):
        if stash.commit in record.stashes_at_start or stash.parent not in visited:
            continue
        if stash.branch not in (*own_branches, _DETACHED):
            continue
        paths = _missing_changes(worktree, git, stash, files)
        if not paths:
            continue
        # Tasks that start on a detached HEAD cannot be told apart by the stash's message.
        has_reset = any((stash.parent, stash.made_at + delay) in resets for delay in range(_SECONDS_UNTIL_RESET))
        if stash.branch != _DETACHED or has_reset:
            raise RoostError("INVALID_STATE", f"it left its changes to {listed(paths)} in stash@{{{number}}}")
        notes.append(f"It or another task left changes to {listed(paths)} in a stash. They are not in its commit.")
    return notes


def _missing_changes(worktree: LinkedWorktree, git: Git, stash: Stash, files: str) -> list[str]:
    """The paths that a stash changes and that the task has since left alone. One that was applied has none."""
    supplied = worktree.supplied_tree(git)
    stashed = worktree.without_extra_files(git, _files_of(git, stash.commit), supplied)
    own = trees.differences(git, stash.parent, stashed).keys() & trees.differences(git, supplied, stashed).keys()
    changed_since = trees.differences(git, stash.parent, files).keys() & trees.differences(git, supplied, files).keys()
    return sorted(own - changed_since)
