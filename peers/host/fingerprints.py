"""Telling whether a turn changed a checkout."""

import contextlib
import hashlib
import os

from ..worktrees import Git


def fingerprint(directory: str) -> str | None:
    """Of all that git does not ignore, or None outside git. It takes no lock and writes nothing."""
    git = Git(directory)
    if not (head := git.commit_of("HEAD")):
        return None
    digest = hashlib.sha256(f"{head}{git.ask('diff-index', '--patch', '--binary', head)}".encode())
    for name in (git.ask("ls-files", "--others", "--exclude-standard", "-z", ":/") or "").split("\0"):
        digest.update(name.encode())
        path = os.path.join(directory, name)
        if os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
