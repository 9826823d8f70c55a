"""Telling a task's own work from all else in its worktree."""

import functools
import os
import re
from typing import NamedTuple

from ..git import Git
from ..protocol import RoostError
from . import submodules, trees
from .files import declared_submodules
from .history import REFLOG_ACTION, History
from .linked import Contents, LinkedWorktree
from .trees import Entry
from .wording import listed, readable, short

_SIGNATURE_HEADER = re.compile(rb"^gpgsig(-sha256)? .*(\n .*)*\n?", re.MULTILINE)


class Stripped(NamedTuple):
    """A tree after Roost has taken out what it supplied."""

    tree: str
    depends_on: dict[str, trees.Difference]
    """The changes that could not be made without the lead's edits: each file as supplied, and as the task left it."""


class Work(NamedTuple):
    parent: str
    own: Stripped
    notes: list[str]


class Separator:
    def __init__(self, worktree: LinkedWorktree, git: Git) -> None:
        self._worktree, self._record, self._git = worktree, worktree.record, git
        self.history = History(git, self._record)
        self._start = git.tree_of(self._record.start)
        supplied = worktree.store.load_private(git, worktree.name_of_supplied_files)
        self._supplied = git.tree_of(supplied) if supplied else self._start
        self._is_supplied_file = trees.within(self._record.supplied)
        self._stripped_commits: dict[str, str] = {}

    def find_work(self, contents: Contents) -> Work:
        """The work in the files, together with that in the commits that the task left elsewhere."""
        git, history = self._git, self.history
        if not history.head:
            raise RoostError("INVALID_STATE", "it left its worktree on a branch that has no commit")
        left, discarded = history.tips_left_behind()
        lines = {tip: git.tree_of(tip) for tip in left} | {history.head: contents.files}
        parent, own, notes = self._record.start, Stripped(self._start, {}), []
        for tip, tree in lines.items():
            history.require_known(tip, foundations := history.foundations(tip))
            foundation = self._combined(foundations)
            line = self._strip(tree, foundation)
            if line.tree == foundation and not line.depends_on:
                continue
            self._refuse_mixed_files(line.tree, foundation)
            self._refuse_foreign_changes(line.tree, foundations)
            merged = trees.merge(git, base=foundation, ours=own.tree, theirs=line.tree)
            # Work that needs newer commits of the same history stays on them. Its merge still takes only the work.
            if merged.conflicts and len(lines) == len(foundations) == 1 and git.is_ancestor(parent, foundations[0]):
                parent, merged = foundations[0], trees.Merged(line.tree, [])
            elif merged.conflicts:
                other = "the commit that it started from" if own.tree == self._start else "its work on another branch"
                reason = f"its work at {short(tip)} conflicts with {other}, in {listed(merged.conflicts)}"
                raise RoostError("INVALID_STATE", reason)
            own = Stripped(merged.tree, own.depends_on | line.depends_on)
        if history.commits.keys() - history.own:
            notes.append("It looked at or took in commits that it did not make. They are not part of its work.")
        own = own._replace(tree=self._without_unpublished_submodules(git.tree_of(parent), own.tree))
        self._refuse_conflict_markers(git.tree_of(parent), own)
        self._refuse_stashed_work(contents.files)
        for tip in discarded:
            if self._adds_to(tip, own.tree):
                notes.append(f"It threw away commits of its own. They are kept at {self._keep(tip)}.")
        return Work(parent, own, notes)

    def _combined(self, foundations: list[str]) -> str:
        """The tree that the task would have had from these commits, with no work of its own."""
        git, (first, *others) = self._git, foundations
        tree = git.tree_of(first)
        for count, other in enumerate(others, 1):
            common = git.ask("merge-base", other, *foundations[:count])
            merged = common and trees.merge(git, base=git.tree_of(common), ours=tree, theirs=git.tree_of(other))
            if not merged or merged.conflicts:
                reason = f"it merged {short(other)} with {short(first)}, and its work cannot be told from theirs"
                raise RoostError("INVALID_STATE", reason)
            tree = merged.tree
        return tree

    @functools.cache  # noqa: B019 - a separator lives for one saving of one worktree
    def _supplied_on(self, foundation: str) -> str:
        """The files as the task would have them on another tree, had git carried the supplied edits along."""
        merged = trees.merge(self._git, base=self._start, ours=foundation, theirs=self._supplied)
        return trees.with_paths_from(self._git, merged.tree, self._supplied, trees.within(merged.conflicts))

    def _strip(self, tree: str, foundation: str) -> Stripped:
        git, supplied = self._git, self._supplied_on(foundation)
        tree = trees.with_paths_from(git, tree, foundation, self._is_supplied_file)
        merged = trees.merge(git, base=supplied, ours=foundation, theirs=tree)
        if not merged.conflicts:
            return Stripped(merged.tree, {})
        moved_from = [old for new, old in trees.renames(git, supplied, tree).items() if new in merged.conflicts]
        is_dependent = trees.within([*merged.conflicts, *moved_from])
        changes = {path: each for path, each in trees.differences(git, supplied, tree).items() if is_dependent(path)}
        return Stripped(trees.with_paths_from(git, merged.tree, foundation, is_dependent), changes)

    def _refuse_mixed_files(self, tree: str, foundation: str) -> None:
        """After a soft reset, a file that is as in the older commit may have been put so on purpose, or not."""
        moved = trees.differences(self._git, self._start, foundation)
        paths = {path for path, difference in moved.items() if not difference.is_submodule}
        as_at_start = paths - trees.differences(self._git, self._start, tree).keys()
        as_elsewhere = paths - trees.differences(self._git, foundation, tree).keys()
        if as_at_start and as_elsewhere:
            reason = f"it mixed the files of two commits, and may or may not mean to change {listed(as_elsewhere)}"
            raise RoostError("INVALID_STATE", reason)

    def _refuse_foreign_changes(self, tree: str, foundations: list[str]) -> None:
        """After a pull and a soft reset, the pulled changes look like the task's. Taking them out shows if any are."""
        git = self._git
        for commit in self.history.foreign_commits_reset_away(foundations):
            common = git.ask("merge-base", commit, self._record.start, *foundations) or self._record.start
            if trees.merge(git, base=git.tree_of(commit), ours=git.tree_of(common), theirs=tree) != (tree, []):
                reason = f"it reset away {short(commit)}, which is not its own, and kept or redid that commit's changes"
                raise RoostError("INVALID_STATE", reason)

    def _without_unpublished_submodules(self, before: str, tree: str) -> str:
        """Nobody could check out a commit that names a submodule's commit which only this worktree has."""
        restored: dict[str, Entry | None] = {}
        for path, (old, new) in trees.differences(self._git, before, tree).items():
            if new and new.mode == trees.SUBMODULE_MODE:
                inner = self._git.at(f"{self._worktree.path}/{path}")
                is_declared = old or path in declared_submodules(self._git)
                if not (is_declared and submodules.are_published(inner, [new.id], self._record.submodules.get(path))):
                    restored[path] = old
        return trees.with_entries(self._git, tree, restored)

    def _refuse_conflict_markers(self, before: str, own: Stripped) -> None:
        git = self._git
        left = trees.with_entries(git, own.tree, {path: each.after for path, each in own.depends_on.items()})
        begun, ended = (
            set(git.fields("diff-tree", "-r", "--name-only", "-M", "--no-textconv", pattern, before, left))
            for pattern in ("-G^<<<<<<<( |$)", "-G^>>>>>>>( |$)")
        )
        # A file that had markers before, or whose attributes allow for them, shows them on purpose.
        marked = [
            path
            for path in begun & ended
            if not any(self._has_markers(tree, path) for tree in (before, self._supplied))
            and git.fields("check-attr", "conflict-marker-size", "--", path)[2] == "unspecified"
        ]
        if marked:
            raise RoostError("INVALID_STATE", f"it left conflict markers in {listed(marked)}")

    def _has_markers(self, tree: str, path: str) -> bool:
        return "\n<<<<<<<" in f"\n{self._git.ask('cat-file', 'blob', f'{tree}:{path}')}"

    def _refuse_stashed_work(self, files: str) -> None:
        git = self._git
        for name, stash in self.history.stashes().items():
            held = {path: each.after for path, each in trees.differences(git, f"{stash}^1", stash).items()}
            if git.commit_of(f"{stash}^3"):
                held |= trees.entries(git, f"{stash}^3")
            supplied, present = trees.entries(git, self._supplied), trees.entries(git, files)
            own = [path for path, entry in held.items() if entry not in (supplied.get(path), present.get(path))]
            # A stash that was applied and not dropped is out of date once the task has gone on with those files.
            untouched = [path for path in own if present.get(path) in (supplied.get(path), self._at_start(path))]
            if missing := [path for path in untouched if not self._is_supplied_file(path)]:
                raise RoostError("INVALID_STATE", f"it left its changes to {listed(missing)} in {name}")

    @functools.cached_property
    def _entries_at_start(self) -> dict[str, Entry]:
        return trees.entries(self._git, self._start)

    def _at_start(self, path: str) -> Entry | None:
        return self._entries_at_start.get(path)

    def _foundation_or_start(self, commit: str) -> str:
        try:
            return self._combined(self.history.foundations(commit))
        except RoostError:
            return self._start

    def _adds_to(self, commit: str, tree: str) -> bool:
        """Whether a commit of the task's has work that `tree` lacks."""
        foundation = self._foundation_or_start(commit)
        own = self._strip(self._git.tree_of(commit), foundation)
        return trees.merge(self._git, base=foundation, ours=tree, theirs=own.tree) != (tree, [])

    def _keep(self, commit: str) -> str:
        return self._worktree.store.keep_commit(self._git, self._stripped_commit(commit))

    def keep_all_commits(self) -> list[str]:
        """For work that could not be saved as one commit: give its commits refs, which outlive the worktree."""
        left, discarded = self.history.tips_left_behind()
        return [self._keep(tip) for tip in (self.history.head, *left, *discarded) if tip and tip in self.history.own]

    def _stripped_commit(self, tip: str) -> str:
        """A commit of the task's as it would be had nothing been supplied, with its ancestors treated alike."""
        git, done = self._git, self._stripped_commits
        needed, _ = self.history.own_ancestry(tip)
        for commit in (each for each in self.history.commits if each in needed and each not in done):
            tree, parents = git.tree_of(commit), self.history.commits[commit].parents
            new_tree = self._strip(tree, self._foundation_or_start(commit)).tree
            new_parents = [done.get(parent, parent) for parent in parents]
            if (new_tree, new_parents) == (tree, parents):
                done[commit] = commit
                continue
            headers, _, message = git.run("cat-file", "commit", commit).partition(b"\n\n")
            rest = _SIGNATURE_HEADER.sub(b"", headers[headers.index(b"\nauthor ") + 1 :]).rstrip(b"\n")
            first = "".join([f"tree {new_tree}\n", *(f"parent {parent}\n" for parent in new_parents)]).encode()
            written = git.run("hash-object", "-t", "commit", "-w", "--stdin", source=first + rest + b"\n\n" + message)
            done[commit] = written.decode().strip()
        return done[tip]

    def strip_branches(self) -> list[str]:
        """Take what Roost supplied out of the task's commits, on HEAD and on every branch that it committed to.

        Gives a note for each such branch other than Roost's own.
        """
        git, history, notes = self._git, self.history, []
        listing = git.lines("for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)", "refs/heads")
        tips = {
            ref: commit
            for commit, ref, checkout in (line.split(" ", 2) for line in listing)
            if commit in history.own and (not checkout or os.path.realpath(checkout) == self._worktree.path)
        }
        for ref in tips:
            if (branch := ref.removeprefix("refs/heads/")) != self._record.branch:
                notes.append(f"It also committed to the branch {readable(branch)}.")
        if history.head and history.head in history.own and not git.current_branch():
            tips["HEAD"] = history.head
        stripped = {ref: self._stripped_commit(commit) for ref, commit in tips.items()}
        self._record.rewritten = sorted({*self._record.rewritten, *self._stripped_commits.values()})
        self._worktree.save_record()
        for ref, commit in tips.items():
            if stripped[ref] != commit:
                git("update-ref", "-m", f"{REFLOG_ACTION}: take out what was supplied", ref, stripped[ref], commit)
        return notes
