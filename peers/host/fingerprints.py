"""Telling whether a turn changed a checkout."""

import contextlib
import hashlib
import os
from collections import Counter
from pathlib import Path
from typing import Any

import trio

from ..git import Git


async def before(turn: Any, directory: str) -> str | None:
    """Only a goal's turn needs one."""
    return await trio.to_thread.run_sync(fingerprint, directory) if turn and turn["goal"] else None


async def outcome(directory: str, files_before: str | None, calls: Counter[str], *, failed: bool) -> str:
    """For `turns.end`. Where git can tell, a command that left every file as it was has changed nothing."""
    has_failed = calls["failed"] and not calls["succeeded"]
    files = files_before and await trio.to_thread.run_sync(fingerprint, directory)
    if (files_before != files if files_before else calls["acted"]) and not has_failed:
        return "changed"
    return "failed" if failed or has_failed else "unchanged"


def fingerprint(directory: str) -> str | None:
    """Of all that git does not ignore, or None outside git. It takes no lock and writes nothing."""
    top = next((folder for folder in (Path(directory), *Path(directory).parents) if (folder / ".git").exists()), None)
    git = Git(str(top))
    if not (top and (head := git.commit_of("HEAD"))):
        return None
    digest = hashlib.sha256(os.fsencode(f"{head}{git.ask('diff-index', '--patch', '--binary', head)}"))
    for name in (git.ask("ls-files", "--others", "--exclude-standard", "-z") or "").split("\0"):
        digest.update(os.fsencode(name))
        path = os.path.join(top, name)
        if os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
