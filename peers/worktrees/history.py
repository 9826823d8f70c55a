"""Which commits a task made itself, read from the reflog of its worktree's HEAD.

Ancestry cannot tell: after a pull, a merge or a switch of branch, HEAD holds other people's commits too.
"""

import itertools
import re
from typing import NamedTuple

from ..git import Git
from ..protocol import RoostError
from . import branches
from .record import Record
from .wording import short

REFLOG_ACTION = "roost"
"""Begins the reflog's message when Roost moves HEAD to work that belongs to this checkout, as in a merge."""

_REBASES_A_COMMIT = re.compile(
    r"^(rebase|pull)\b.* \((?P<step>pick|reword|edit|squash|fixup|continue|merge)\): (?!fast-forward$)"
)
_MAKES_A_COMMIT = re.compile(
    rf"^(commit|revert|am|{REFLOG_ACTION})( \([a-z-]+\))?: |^cherry-pick: (?!fast-forward$)|: Merge made by "
    rf"|{_REBASES_A_COMMIT.pattern}"
)
_SWITCH = re.compile(r"checkout: moving from (\S+) to ")
_COMMIT_ID = re.compile(r"[0-9a-f]{40,64}")


class Move(NamedTuple):
    """One entry of the reflog."""

    before: str
    after: str
    message: str
    at: int


class Commit(NamedTuple):
    parents: list[str]
    authorship: str
    """Its author, date and subject, which a rebase keeps."""


class History:
    def __init__(self, git: Git, record: Record) -> None:
        self._git, self._record = git, record
        self.head = git.commit_of("HEAD")
        self.branches = branches.tips(git)
        moves = self._read_reflog()
        self._is_reflog_whole = moves is not None
        self.moves = moves or []
        self.commits = self._read_commits([*filter(None, [self.head]), *(move.after for move in self.moves)])
        """Those that HEAD has reached and the start does not have. Parents come before their children."""
        if self._is_reflog_whole:
            made = {move.after for move in self.moves if _MAKES_A_COMMIT.search(move.message)}
        else:
            made = self._unknown_elsewhere(list(self.commits))
        self.own = self.commits.keys() & {*made, *record.rewritten}
        self._copies: set[str] = set()
        """The commits that a rebase made from other people's, such as the lead's."""
        self._mixed: set[str] = set()
        """The commits in which a rebase has joined the task's work and another's, with nothing to tell them apart."""
        self._amended: dict[str, str] = {}
        """For each commit that amends one that is not the task's, that commit, on which it really builds."""
        self._find_copies_and_amendments()

    def _read_reflog(self) -> list[Move] | None:
        """The entries since the work began, oldest first. None if the reflog has been expired or cut."""
        listing = self._git.ask("log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--") or ""
        entries = [[*line.split(" ", 2), ""][:3] for line in reversed(listing.split("\n")) if line]
        messages = [message for _, _, message in entries]
        if self._record.reflog_mark not in messages:
            return None
        return [
            Move(earlier[0], commit, message, int(selector.removesuffix("}").rpartition("{")[2]))
            for earlier, (commit, selector, message) in itertools.pairwise(
                entries[messages.index(self._record.reflog_mark) :]
            )
        ]

    def _read_commits(self, tips: list[str], known: str | None = None) -> dict[str, Commit]:
        options = ("--stdin", "--topo-order", "--reverse", "--no-commit-header", "--format=%H %P%x00%ae %at %s")
        lines = self._git.lines("rev-list", *options, source="\n".join([*tips, f"^{known or self._record.start}", ""]))
        found = {}
        for ids, _, authorship in (line.partition("\0") for line in lines):
            commit, *parents = ids.split()
            found[commit] = Commit(parents, authorship)
        return found

    def _find_copies_and_amendments(self) -> None:
        for move in (move for move in self.moves if move.after in self.own):
            commit, rebased = self.commits[move.after], _REBASES_A_COMMIT.search(move.message)
            if not (rebased or move.message.startswith("commit (amend)")):
                continue
            if move.before not in commit.parents:
                # It takes the place of the commit before it, as after `--amend`, a squash or a fixup.
                if move.before in self._mixed:
                    self._mixed.add(move.after)
                elif move.before not in self.own or move.before in self._amended:
                    self._amended[move.after] = self._amended.get(move.before, move.before)
            elif any(self.commits[each].authorship == commit.authorship for each in self._amended):
                self._mixed.add(move.after)
            elif rebased and commit.authorship in self._foreign_authorships(move.after):
                if rebased["step"] == "continue":
                    self._mixed.add(move.after)
                else:
                    self.own.discard(move.after)
                    self._copies.add(move.after)

    def _foreign_authorships(self, copy: str) -> set[str]:
        """Of the commits of others from which a rebase could have made `copy`."""
        visited = (commit for id, commit in self.commits.items() if id not in self.own)
        return {commit.authorship for commit in (*visited, *self._read_commits([self._record.start], copy).values())}

    def _unknown_elsewhere(self, commits: list[str]) -> set[str]:
        """Those of their ancestors that no remote, tag, fetch or other work's branch has."""
        others = [
            tip
            for name, tip in self.branches.items()
            if name != self._record.branch and (name in self._record.branches_at_start or name.startswith("roost"))
        ]
        fetched = self._git.commit_of("FETCH_HEAD")
        known = [f"^{tip}" for tip in (self._record.start, *others, *filter(None, [fetched]))]
        listed = "\n".join([*commits, *known, ""])
        return set(self._git.lines("rev-list", "--stdin", "--not", "--remotes", "--tags", source=listed))

    def own_ancestry(self, tip: str) -> tuple[set[str], set[str]]:
        """The task's commits that lead to `tip`, and the other commits that those build on directly."""
        own, foreign, pending = set(), set(), [tip]
        while pending:
            if (commit := pending.pop()) not in self.own:
                foreign.add(commit)
            elif commit not in own:
                own.add(commit)
                pending += [self._amended[commit]] if commit in self._amended else self.commits[commit].parents
        return own, foreign

    def foundations(self, tip: str) -> list[str]:
        """The newest commits in `tip`'s history that are not the task's. What `tip` adds to them is its work."""
        start = self._record.start
        _, foreign = self.own_ancestry(tip)
        if foreign == {start}:
            return [start]
        if not foreign:
            raise RoostError("INVALID_STATE", "it left its work on a branch with a history of its own")
        return self._git.lines("merge-base", "--independent", *sorted(foreign))

    def require_known(self, tip: str, foundations: list[str]) -> None:
        """Refuse to call commits somebody else's unless they plainly are, since that leaves them out of the work."""
        if mixed := sorted(self._mixed & self.own_ancestry(tip)[0]):
            raise RoostError("INVALID_STATE", f"its rebase mixed its work with another's, in {short(mixed[0])}")
        if foundations == [self._record.start]:
            return
        if not self._is_reflog_whole:
            raise RoostError("INVALID_STATE", "its reflog is gone, and HEAD has commits that may not be its own")
        beneath = self._read_commits(foundations).keys()
        if buried := sorted(beneath & self.own):
            raise RoostError("INVALID_STATE", f"it took in commits of others that build on its own {short(buried[0])}")
        if unknown := sorted(self._unknown_elsewhere(foundations) - self._copies):
            raise RoostError("INVALID_STATE", f"Roost cannot tell whether the commit {short(unknown[0])} is its own")

    def foreign_commits_reset_away(self, foundations: list[str]) -> list[str]:
        """Other people's commits that a reset took off HEAD. Unless it was a hard one, their changes stayed behind."""
        resets = (move for move in self.moves if move.message.startswith("reset:") and move.before != move.after)
        taken_off = {
            commit for move in resets for commit in self.own_ancestry(move.before)[1] if commit in self.commits
        }
        return [
            commit
            for commit in sorted(taken_off)
            if not any(self._git.is_ancestor(commit, each) for each in foundations)
        ]

    def tips_left_behind(self) -> tuple[list[str], list[str]]:
        """The task's commits that HEAD moved away from: those that it only left, and those that it threw away.

        A commit is thrown away by a reset, or by deleting the branch on which it was left.
        """
        left: dict[str, str] = {}
        discarded = []
        for move in self.moves:
            if move.before == move.after:
                continue
            if switch := _SWITCH.match(move.message):
                left[move.before] = switch[1]
            elif move.message.startswith(("reset:", "branch:")):
                discarded.append(move.before)
            left.pop(move.after, None)
        kept = [tip for tip, branch in left.items() if branch in self.branches or _COMMIT_ID.fullmatch(branch)]
        discarded += [tip for tip in left if tip not in kept]
        return self._not_reached(kept, []), self._not_reached(discarded, kept)

    def _not_reached(self, tips: list[str], others: list[str]) -> list[str]:
        """Those of the task's `tips` that are no ancestor of HEAD, of one of `others`, or of each other."""
        own = [tip for tip in dict.fromkeys(tips) if tip in self.own]
        if not own:
            return []
        ahead = [*filter(None, [self.head]), *others]
        newest = self._git.lines("merge-base", "--independent", *own, *ahead)
        return [tip for tip in own if tip in newest and tip not in ahead]

    def stashes(self) -> dict[str, str]:
        """The stashes that were made in this worktree, by name. All worktrees share one list of them."""
        resets = {(move.after, move.at) for move in self.moves if move.message == "reset: moving to HEAD"}
        if not (resets and self._git.commit_of("refs/stash")):
            return {}
        lines = self._git.lines("log", "--walk-reflogs", "--format=%ct %H %P", "refs/stash", "--")
        return {
            f"stash@{{{number}}}": commit
            for number, (at, commit, parent, *_) in enumerate(map(str.split, lines))
            # Making a stash ends with a reset, which for a large one comes some seconds later.
            if any((parent, int(at) + delay) in resets for delay in range(5))
        }
