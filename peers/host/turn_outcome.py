"""Telling whether an agent's turn got anything done, so that the daemon can stop a goal that makes no progress."""

import contextlib
import hashlib
import os
from typing import Literal

import trio

from .. import rpc
from ..agent.messages import ToolCallCounts
from ..git import Git
from ..protocol.places import locate


async def fingerprint_before(turn: rpc.Turn, directory: str) -> str | None:
    """Hash the checkout's files as a turn begins, so that `judge` can tell whether the turn changed any.

    Returns None outside git, and for a turn that does not work on a goal.
    """
    return await trio.to_thread.run_sync(_fingerprint, directory) if turn["goal"] else None


async def judge(
    directory: str, before: str | None, calls: ToolCallCounts, *, has_error: bool
) -> Literal["changed", "unchanged", "failed"]:
    """Return a turn's outcome for `turns.end`, from the fingerprint before it and the tool calls made in it.

    With a fingerprint, only a difference in the files is a change. Without one, any successful edit or command is.
    """
    if calls.failed and not calls.succeeded:
        return "failed"
    has_changed = calls.acted > 0
    if before:
        has_changed = await trio.to_thread.run_sync(_fingerprint, directory) != before
    if has_changed:
        return "changed"
    return "failed" if has_error else "unchanged"


def end_limited(turn: rpc.Turn, reset_in_seconds: float | None) -> rpc.Call[rpc.Turn]:
    """Make the call that ends a turn which met a usage limit, with the time until the limit ends if that is known."""
    if reset_in_seconds and reset_in_seconds > 0:
        return rpc.turns.end(id=turn["id"], outcome="limited", reset_in=reset_in_seconds)
    return rpc.turns.end(id=turn["id"], outcome="limited")


def _fingerprint(directory: str) -> str | None:
    """Digest HEAD and every file that git does not ignore, without a lock or a write. Returns None outside git."""
    place = locate(directory)
    if not place.git_directory:
        return None
    git = Git(place.workspace)
    head = git.commit_of("HEAD")
    if not head:
        return None
    changes = git.ask("diff-index", "--patch", "--binary", head)
    digest = hashlib.sha256(os.fsencode(f"{head}{changes}"))
    untracked = git.ask("ls-files", "--others", "--exclude-standard", "-z") or ""
    for name in untracked.split("\0"):
        digest.update(os.fsencode(name))
        path = os.path.join(place.workspace, name)
        if os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
