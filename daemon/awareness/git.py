"""Asking git. All of this blocks, so it runs off the loop, and none of it takes a lock in the repository."""

import os
import subprocess
import time
from typing import Literal, NamedTuple

from ...peers.protocol import places

_PATIENCE_SECONDS = 20
# Git compares every file with every pathspec, so past this many it is quicker to ask about all.
_MAX_PATHSPECS = 100
_MAX_STASHES = 50

Change = Literal["staged", "unstaged", "untracked", "ignored", "stashed"]
TRACKED = frozenset[Change]({"staged", "unstaged"})
UNCOMMITTED = TRACKED | frozenset[Change]({"untracked"})
ANY = UNCOMMITTED | frozenset[Change]({"ignored"})


class Head(NamedTuple):
    branch: str | None
    commit: str | None
    action: str
    """What last moved it, by its reflog: `commit`, `checkout`, `reset` and so on."""
    read_at: float


class Status(NamedTuple):
    commit: str | None
    has_stash: bool
    changes: dict[str, frozenset[Change]]

    def of(self, path: str) -> frozenset[Change]:
        """An ignored folder is listed in place of its files."""
        folders = (path[: end + 1] for end, character in enumerate(path) if character == "/")
        return next((self.changes[each] for each in (path, *folders) if each in self.changes), frozenset())


def ask(directory: str, *arguments: str) -> str | None:
    """None if git fails or is not there."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", "-C", directory, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout)


def commit_of(directory: str, name: str) -> str | None:
    return (
        ask(directory, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}") or ""
    ).strip() or None


def head(workspace: str, known: tuple[str | None, str | None] | None) -> Head:
    began, commit = time.time(), commit_of(workspace, "HEAD")
    branch = places.locate(workspace).branch() or (ask(workspace, "branch", "--show-current") or "").strip() or None
    moved = known and known != (branch, commit)
    entry = moved and ask(workspace, "log", "--walk-reflogs", "-1", "--no-show-signature", "--format=%gs", "HEAD", "--")
    return Head(branch, commit, (entry or "").replace(":", " ").partition(" ")[0].strip(), began)


def _narrowed(paths: list[str]) -> list[str]:
    return ["--", *(paths if len(paths) <= _MAX_PATHSPECS else ())]


def status(workspace: str, paths: list[str]) -> Status | None:
    options = "--porcelain=v2 -z --branch --no-ahead-behind --show-stash --no-renames -uall --ignored=matching"
    output = ask(workspace, "status", *options.split(), "--ignore-submodules=all", *_narrowed(paths))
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
    """The files that a commit has and HEAD has not."""
    options = "-r -z --name-only --no-renames --diff-filter=A --end-of-options"
    return frozenset((ask(workspace, "diff-tree", *options.split(), "HEAD", commit, "--") or "").split("\0"))


def stashed(workspace: str, stash: str | None) -> frozenset[str]:
    """The files in one stash, or in all."""
    names = [stash] if stash else (ask(workspace, "stash", "list", "--format=%H") or "").split()[:_MAX_STASHES]
    show = ("stash", "show", "--include-untracked", "--name-only", "--no-renames", "-z")
    return frozenset(path for name in names for path in (ask(workspace, *show, name) or "").split("\0"))


def changed_between(workspace: str, old: str | None, new: str, paths: list[str]) -> set[str]:
    command = ["diff-tree", "--no-renames", old, new] if old else ["ls-tree", new]
    return set(
        (ask(workspace, command[0], "-r", "-z", "--name-only", *command[1:], *_narrowed(paths)) or "").split("\0")
    )
