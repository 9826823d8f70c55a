"""Brings finished work into the person's checkout.

Each commit is merged, and checked, in a temporary worktree. The checkout only ever moves forward to a result that
passed, so a conflict or a failed check leaves it clean. The docstring of the package `worktrees` explains the words.
"""

import os
import tempfile
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from . import rpc
from .completion import run_check
from .flow import Flow
from .git import Git
from .link import Link
from .operation import load
from .protocol import RoostError, in_shell
from .protocol.types import MergePlan, Unmerged
from .protocol.wording import readable
from .worktrees import files, lead, submodules, tidying, trees
from .worktrees.history import REFLOG_ACTION
from .worktrees.linked import LinkedWorktree
from .worktrees.store import Store, dependent_part_of
from .worktrees.wording import listed, short


class MergeResult(NamedTuple):
    merged: list[str]
    """The names of the tasks or goals that were merged."""
    kept: list[str]
    """The paths of the worktrees and folders that are kept."""
    notes: list[str]
    """Sentences for the user on what was left out, and on why each path in `kept` is kept."""


def merge(
    link: Link, listing: rpc.Call[rpc.MergePlan], check: str | None, skip: Collection[str], resolved: Collection[str]
) -> Flow[MergeResult]:
    """Merge finished tasks or goals into this checkout, in order, and then remove the worktrees that are not needed.

    `listing` is the call that asks the daemon what there is to merge. Work named in `skip` is left out. Work named in
    `resolved` was merged by hand, and is only recorded as merged. The first conflict or failed `check` raises, and what
    was merged before it stays merged.
    """
    plan = load(MergePlan, (yield from link.call(listing)))
    unmerged_names = [work.name for work in plan.work]
    if unknown := [name for name in (*skip, *resolved) if name not in unmerged_names]:
        raise RoostError(
            "NOT_FOUND", f"{unknown[0]!r} is not left to merge. What is: {', '.join(unmerged_names) or 'nothing'}."
        )
    store, checkout = Store(link.home), Git(link.welcome["workspace"])
    # A check is a shell line, or the name of a configured one.
    check_line = (plan.checks.get(check) or check) if check else None
    merged: list[str] = []
    notes = [_note_on_waiting(work) for work in plan.work if work.waits_for and work.name not in resolved]
    wanted = [work for work in plan.work if work.name in resolved or not (work.name in skip or work.waits_for)]
    if wanted:
        yield lambda: _require_ready(store, checkout, wanted)
    with tempfile.TemporaryDirectory(prefix="roost-merge-") as folder:
        trial = _TrialWorktree(store, checkout, f"{os.path.realpath(folder)}/checkout", plan, check_line)
        try:
            for work in wanted:
                commit = None if work.name in resolved else (yield partial(trial.try_out, work))
                if commit:
                    if check_line:
                        yield from _require_still_listed(link, listing, work)
                    yield partial(_move_forward, checkout, commit)
                yield partial(checkout, "update-ref", store.ref_of_run(work.run), work.commit)
                yield from link.call(rpc.runs.merged(run=work.run))
                merged.append(work.name)
        except RoostError as error:
            progress = f"Merged {', '.join(merged)}, and stopped" if merged else "Nothing was merged"
            raise RoostError(error.code, f"{progress}: {readable(error.message)}") from None
        finally:
            trial.remove()
    plan = load(MergePlan, (yield from link.call(listing)))
    notes += yield lambda: _keep_withdrawn_work(store, checkout, plan)
    kept = yield lambda: _remove_spent_worktrees(store, checkout, plan)
    return MergeResult(merged, list(kept), [*notes, *(f"Kept {path}: {reason}." for path, reason in kept.items())])


def _require_still_listed(link: Link, listing: rpc.Call[rpc.MergePlan], work: Unmerged) -> Flow[None]:
    """Refuse work that the daemon no longer offers for merging. That can change while a long check runs."""
    plan = yield from link.call(listing)
    if not any(each["run"] == work.run and not each["waits_for"] for each in plan["work"]):
        raise RoostError("INVALID_STATE", f"{work.name} was reopened or merged during its check.")


def _note_on_waiting(work: Unmerged) -> str:
    """The note for work that is not merged because a task or goal that it depends on was reopened."""
    return f"Left out {work.name}: it follows {', '.join(work.waits_for)}, which is no longer complete."


def _require_ready(store: Store, checkout: Git, wanted: list[Unmerged]) -> None:
    """Raise if work merged into this checkout could be lost: it is one of Roost's worktrees, or is in mid-rebase."""
    # A task may merge the work of a team that it ran itself.
    other_workspaces = [work.workspace for work in wanted if work.workspace != checkout.top]
    if other_workspaces and checkout.top.startswith(f"{store.home.worktrees}/"):
        raise RoostError(
            "INVALID_STATE", f"This is the worktree of a task or a worker. Merge in {other_workspaces[0]} instead."
        )
    if operation := checkout.unfinished_operation():
        raise RoostError("INVALID_STATE", f"A {operation} is under way here. Finish or abort it, and merge again.")


def _move_forward(checkout: Git, commit: str) -> None:
    """Fast-forward the checkout to a commit. Git refuses if that would overwrite an uncommitted or ignored file."""
    settings = {f"branch.{branch}.mergeOptions": ""} if (branch := checkout.current_branch()) else {}
    git = checkout.using(settings, GIT_REFLOG_ACTION=REFLOG_ACTION)
    git("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)


def _conflict_error(work: Unmerged, cause: str, commits: list[str]) -> RoostError:
    """The error for work that conflicts, with the commands that let the person go on."""
    return RoostError(
        "MERGE_FAILED",
        f"{cause}\nTo resolve it by hand, run `git cherry-pick {' '.join(map(short, commits))}`, commit, and merge"
        f" again with --resolved {work.name}. Or go on without it, with --skip {work.name}.",
    )


class _TrialWorktree:
    """Tries work on top of the checkout's HEAD. Its worktree is made only when a real merge or a check needs one."""

    def __init__(self, store: Store, checkout: Git, path: str, plan: MergePlan, check: str | None) -> None:
        self._store, self._checkout, self._plan, self._check = store, checkout, plan, check
        self._git = checkout.at(path)

    def remove(self) -> None:
        if os.path.exists(self._git.top):
            self._checkout.ask("worktree", "remove", "--force", self._git.top)

    def try_out(self, work: Unmerged) -> str | None:
        """Commit the work on top of the checkout's HEAD, and run the check on that commit. The checkout does not move.

        Gives the commit, or None if the work changes nothing. Raises at a conflict or a failed check.
        """
        git, head = self._checkout, self._checkout("rev-parse", "HEAD")
        tree = self._with_commit(work, head)
        # Changes that build on the user's uncommitted edits were saved in a separate commit, which is applied next.
        # No merge driver may apply to it: `union` would bring in the uncommitted lines that it builds on.
        if dependent := self._store.load_private(git, dependent_part_of(work.commit)):
            tree, conflicts = trees.pick(git, dependent, tree)
            if conflicts:
                changes = trees.differences(git, f"{dependent}^", dependent)
                needed = [path for path, change in changes.items() if change.before]
                cause = (
                    f"{work.name} builds on uncommitted edits to {listed(needed or conflicts)}. Commit those, and merge"
                    " again. If `worktrees.setup` made them, run its line here first."
                )
                raise _conflict_error(work, cause, [work.commit, dependent])
        if tree == git.tree_of(head):
            return None
        commit = self._commit_like(work.commit, tree, head)
        if self._check:
            self._move_to(commit)
            submodules.check_out(self._store, self._git, tree, self._checkout.top, {})
            self._run_or_fail(self._check, f"with {work.name}, the check")
        return commit

    def _with_commit(self, work: Unmerged, head: str) -> str:
        """Cherry-pick the work's one commit onto `head`, and return the tree.

        The commit's ancestors are other work, and stay out. If `head` has changed none of the same paths and deleted no
        file, the tree is built directly, with no worktree.
        """
        git, parent = self._checkout, f"{work.commit}^"
        changed_by_work = trees.differences(git, parent, work.commit)
        changed_by_head = trees.differences(git, parent, head)
        # A deleted file may be part of a rename, which only a real merge follows.
        if all(change.after for change in changed_by_head.values()) and not trees.overlap(
            changed_by_work, changed_by_head
        ):
            return trees.with_entries(
                git, git.tree_of(head), {path: change.after for path, change in changed_by_work.items()}
            )
        self._move_to(head)
        if conflicts := self._git.combine("cherry-pick", "--no-commit", work.commit):
            raise _conflict_error(work, f"{work.name} conflicts in {listed(conflicts)}.", [work.commit])
        return trees.write(self._git)

    def _move_to(self, commit: str) -> None:
        """Check a commit out in the worktree. The first time, make the worktree, and set it up if there is a check."""
        git, plan = self._git, self._plan
        if not os.path.exists(git.top):
            self._checkout("worktree", "add", "--quiet", "--detach", git.top, commit)
            if self._check:
                submodules.check_out(self._store, git, commit, self._checkout.top, {})
                files.copy_matching(self._checkout.top, git.top, plan.copy_files)
            if self._check and plan.setup:
                self._run_or_fail(plan.setup, "the set-up")
        # What the set-up or the last check did to tracked files must not join the next commit.
        git("checkout", "--quiet", "--force", "--detach", commit)

    def _commit_like(self, original: str, tree: str, parent: str) -> str:
        """Commit a tree with the author and message of `original`. It is signed if the user signs commits."""
        git = self._checkout
        described = git("rev-list", "-1", "--no-commit-header", "--date=raw", "--format=%an%n%ae%n%ad%n%B", original)
        name, email, date, message = described.split("\n", 3)
        signing = "--gpg-sign" if git.ask("config", "--type=bool", "commit.gpgSign") == "true" else "--no-gpg-sign"
        as_author = git.using(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=date)
        return as_author("commit-tree", signing, "-p", parent, tree, source=message)

    def _run_or_fail(self, line: str, what: str) -> None:
        """Run a shell line in the worktree. If it fails, raise VERIFY_FAILED, in which `what` names it."""
        check = rpc.Command(
            argv=in_shell(line),
            stdin="",
            env={},
            secret_names=[],
            timeout=self._plan.check_seconds,
            directory=self._git.top,
            agent=None,
        )
        done = run_check(check)
        if done["exit_code"] != 0:
            raise RoostError("VERIFY_FAILED", f"{what} failed: {line}\n{done['output']}".rstrip())


def _keep_withdrawn_work(store: Store, checkout: Git, plan: MergePlan) -> list[str]:
    """Give a ref to the old commit of each reopened goal, so that it outlives its worktree. Returns a note for each."""
    notes = []
    for work in plan.withdrawn:
        if os.path.lexists(work.path):
            ref = store.ref_of_run(work.run)
            checkout("update-ref", ref, work.commit)
            notes.append(f"Left out the version of {work.name} from before it was reopened. It is kept at {ref}.")
    return notes


def _remove_spent_worktrees(store: Store, checkout: Git, plan: MergePlan) -> dict[str, str]:
    """Remove the worktrees that are no longer needed, and the saved starting points that no work uses any more.

    Gives the reason for each worktree or folder that is kept, by its path.
    """
    # A worktree with an empty reason is removed, unless it turns out to hold something that was not saved.
    reasons = dict.fromkeys(plan.kept, "its work is not complete")
    reasons |= {path: "" for path in plan.idle if path != checkout.top}
    reasons |= {work.path: f"{work.name} is not merged" for work in reversed(plan.work)}
    saved_commits = {*plan.merged_commits, *(work.commit for work in plan.withdrawn)}
    kept: dict[str, str] = {}
    for path, reason in reasons.items():
        if not (os.path.lexists(path) or store.has_record(path)):
            continue
        worktree = LinkedWorktree(store, checkout, path)
        reason = reason or tidying.remove_if_saved(worktree, plan.idle[path], saved_commits)
        if reason and os.path.lexists(path):
            kept[path] = reason
        kept |= tidying.kept_folders(worktree)
    for base in plan.spent_bases:
        lead.forget(store, checkout, base)
    return kept
