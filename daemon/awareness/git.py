"""Questions for git. They block, so they run off the event loop. None of them takes a lock in the repository."""

import os
import subprocess
import time
from typing import Literal, NamedTuple

from ...peers.protocol import places

_TIMEOUT_SECONDS = 20
# Git compares every file with every pathspec, so past this many it is quicker to ask about all.
_MAX_PATHSPECS = 100
_MAX_STASHES = 50

Change = Literal["staged", "unstaged", "untracked", "ignored", "stashed"]
"""Where an uncommitted change to a file is."""
TRACKED = frozenset[Change]({"staged", "unstaged"})
UNCOMMITTED = TRACKED | frozenset[Change]({"untracked"})
ANY = UNCOMMITTED | frozenset[Change]({"ignored"})


class Head(NamedTuple):
    branch: str | None
    commit: str | None
    action: str
    """What last moved HEAD, by its reflog: `commit`, `checkout`, `reset` and so on."""
    read_at: float


class Status(NamedTuple):
    """What `git status` says: HEAD's commit, whether there is a stash, and how each listed path has changed."""

    commit: str | None
    has_stash: bool
    changes: dict[str, frozenset[Change]]

    def of(self, path: str) -> frozenset[Change]:
        """Return how a file has changed. Git lists an ignored folder in place of the files in it."""
        folders = (path[: end + 1] for end, character in enumerate(path) if character == "/")
        return next((self.changes[each] for each in (path, *folders) if each in self.changes), frozenset())


def ask(directory: str, *arguments: str) -> str | None:
    """Run git in a directory and return its output. Return None if git fails, times out or is not installed."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", "-C", directory, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout)


def commit_of(directory: str, name: str) -> str | None:
    """Return the id of the commit that a revision names, or None if it names none."""
    printed = ask(directory, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}") or ""
    return printed.strip() or None


def head(workspace: str, known: tuple[str | None, str | None] | None) -> Head:
    """Read a workspace's HEAD. If it differs from the `known` branch and commit, also find what moved it."""
    read_at = time.time()
    commit = commit_of(workspace, "HEAD")
    branch = places.locate(workspace).branch() or (ask(workspace, "branch", "--show-current") or "").strip() or None
    has_moved = known is not None and known != (branch, commit)
    return Head(branch, commit, _last_action(workspace) if has_moved else "", read_at)


def _last_action(workspace: str) -> str:
    """Return the first word of the newest entry in HEAD's reflog, such as `commit`."""
    entry = ask(workspace, "log", "--walk-reflogs", "-1", "--no-show-signature", "--format=%gs", "HEAD", "--") or ""
    return entry.replace(":", " ").partition(" ")[0].strip()


def _pathspec_arguments(paths: list[str]) -> list[str]:
    """Return the arguments that limit a command to these paths, or no limit if the paths are too many."""
    return ["--", *(paths if len(paths) <= _MAX_PATHSPECS else ())]


def status(workspace: str, paths: list[str]) -> Status | None:
    """Return the status of at least these paths, or with none, of the whole workspace. Return None if git fails."""
    options = "--porcelain=v2 -z --branch --no-ahead-behind --show-stash --no-renames -uall --ignored=matching"
    output = ask(workspace, "status", *options.split(), "--ignore-submodules=all", *_pathspec_arguments(paths))
    if output is None:
        return None
    commit, has_stash, changes = None, False, {}
    for entry in filter(None, output.split("\0")):
        if entry.startswith("# branch.oid "):
            commit = entry.rpartition(" ")[2].removeprefix("(initial)") or None
        has_stash = has_stash or entry.startswith("# stash ")
        if entry[0] in "?!":
            path, kinds = entry[2:], {"untracked" if entry[0] == "?" else "ignored"}
        elif entry[0] in "1u":
            path = entry.split(" ", 8 if entry[0] == "1" else 10)[-1]
            kinds = {kind for kind, mark in (("staged", entry[2]), ("unstaged", entry[3])) if mark != "."}
        else:
            continue
        changes[path] = changes.get(path, frozenset()) | kinds
    return Status(commit, has_stash, changes)


def added_by(workspace: str, commit: str) -> frozenset[str]:
    """Return the files that a commit has and HEAD has not."""
    options = "-r -z --name-only --no-renames --diff-filter=A --end-of-options"
    return frozenset((ask(workspace, "diff-tree", *options.split(), "HEAD", commit, "--") or "").split("\0"))


def stashed(workspace: str, stash: str | None) -> frozenset[str]:
    """Return the files in one stash, or if `stash` is None, in the newest 50."""
    names = [stash] if stash else (ask(workspace, "stash", "list", "--format=%H") or "").split()[:_MAX_STASHES]
    show = ("stash", "show", "--include-untracked", "--name-only", "--no-renames", "-z")
    return frozenset(path for name in names for path in (ask(workspace, *show, name) or "").split("\0"))


def changed_between(workspace: str, old: str | None, new: str, paths: list[str]) -> set[str]:
    """Return the files that differ between two commits, looking at least at `paths`. Without `old`, all are new."""
    command, *operands = ["diff-tree", "--no-renames", old, new] if old else ["ls-tree", new]
    listed = ask(workspace, command, "-r", "-z", "--name-only", *operands, *_pathspec_arguments(paths)) or ""
    return set(listed.split("\0"))
