"""The work that a new attempt goes on from: what earlier attempts at the same task or goal left."""

import glob
import os
from typing import NamedTuple

from ..git import Git
from ..protocol import RoostError
from ..protocol.types import Worktree
from . import branches, saving, trees
from .linked import LinkedWorktree
from .store import dependent_part_of
from .wording import listed


class EarlierWork(NamedTuple):
    """Earlier attempts' work, as the difference between the commits `before` and `after`."""

    before: str
    after: str
    saved: str
    """The commit that Roost saved. `after` may have the person's own commits on top of it."""


def aside_branch(worktree: LinkedWorktree, order: Worktree) -> str:
    """The real name of the branch for a goal's changes that were not accepted."""
    if not order.aside:
        raise ValueError("Only a goal has a branch for changes that were not accepted.")
    git = worktree.repository
    saved = _saved_commits(worktree, [order.run, *order.earlier])

    def is_own(tip: str) -> bool:
        # Roost 0.2.0 gave its runs no refs.
        is_from_before_refs = bool(order.earlier) and not _saved_commits(worktree, order.earlier[-1:])
        return is_from_before_refs or any(git.is_ancestor(commit, tip) for commit in saved)

    return branches.choose_name(git, order.aside, is_own)


def _saved_commits(worktree: LinkedWorktree, runs: list[str]) -> list[str]:
    """The commits that Roost saved for these runs, in their order. A run without one is passed over."""
    found = (worktree.repository.commit_of(worktree.store.ref_of_run(run)) for run in runs)
    return [commit for commit in found if commit]


def rescue_from_dead_workers(own: LinkedWorktree, order: Worktree) -> list[str]:
    """Save what a goal's last attempt left in the worktree of a worker that died. Gives notes for the person."""
    notes = []
    for path in glob.glob(f"{glob.escape(os.path.dirname(own.path))}/w*[0-9]") if order.earlier else ():
        if path == own.path or ".kept-" in os.path.basename(path):
            continue
        dead = LinkedWorktree(own.store, own.repository, path)
        record = dead.record
        if record.stage != "working" or record.aside != order.aside or record.run not in ("", *order.earlier):
            continue
        try:
            if git := dead.git():
                dead.remove_stale_locks(git)
            saved = saving.save(dead, record.run or order.earlier[0])
        except RoostError as error:
            kept = dead.move_aside(str(error))
            notes.append(f"An earlier attempt could not be saved: {error}.{f' It is kept in {kept}.' if kept else ''}")
            continue
        own.replace_branch(aside_branch(own, order), saved.commit)
        own.repository.ask("update-ref", "-d", f"refs/roost-uncommitted/{order.aside}/{os.path.basename(path)}")
        saving.settle(dead, saved, is_accepted=False)
        notes += saved.notes
    return notes


def of_goal(worktree: LinkedWorktree, order: Worktree) -> EarlierWork | None:
    """The earlier work of a goal, which is what its branch holds.

    The person may have added to that branch, or deleted it to have the goal start anew.
    """
    git = worktree.repository
    if not (order.earlier and (tip := git.commit_of(f"refs/heads/{aside_branch(worktree, order)}"))):
        return None
    commits = _saved_commits(worktree, order.earlier)
    if tip in commits:
        # The branch lags behind while the person has it checked out.
        tip = commits[0]
    saved = next((commit for commit in commits if git.is_ancestor(commit, tip)), tip)
    return EarlierWork(f"{saved}^", tip, saved)


def of_task(worktree: LinkedWorktree, order: Worktree, start: str) -> EarlierWork | None:
    """The earlier work of a task whose worktree was made again: its last saved work, or else its branch's commits."""
    git, saved = worktree.repository, _saved_commits(worktree, order.earlier)
    if saved:
        return EarlierWork(f"{saved[0]}^", saved[0], saved[0])
    tip = git.commit_of(f"refs/heads/{worktree.record.branch}")
    if not (order.earlier and tip):
        return None
    # The work that it follows was merged in before its first commit.
    followed = git("rev-list", "-1", "--first-parent", "--merges", tip, f"^{start}")
    return EarlierWork(followed or git("merge-base", tip, start), tip, tip)


def apply(worktree: LinkedWorktree, git: Git, earlier: EarlierWork, files: str) -> str:
    """The tree `files`, with the earlier work in it."""
    merged = trees.merge(git, base=git.tree_of(earlier.before), ours=files, theirs=git.tree_of(earlier.after))
    if not merged.conflicts and (dependent := worktree.store.load_private(git, dependent_part_of(earlier.saved))):
        merged = trees.pick(git, dependent, merged.tree)
    if merged.conflicts:
        where = worktree.store.keep_commit(git, git("rev-parse", earlier.after))
        raise RoostError("MERGE_FAILED", f"Its earlier work, at {where}, conflicts in {listed(merged.conflicts)}.")
    return merged.tree
