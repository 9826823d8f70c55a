"""Putting a package in its place and taking it away, each by a rename, so that nobody sees half of one."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

from ...peers.protocol import RoostError
from .contents import Contents


@contextlib.contextmanager
def _scratch(path: str) -> Iterator[str]:
    """Provide a hidden temporary folder beside a path. Clearing it follows no link."""
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path), prefix=".") as folder:
            yield folder
    except OSError as error:
        raise RoostError("STORAGE_FAILED", f"Cannot change {path}: {error.strerror}.") from None


def _write(folder: str, contents: Contents) -> None:
    """Write a package's files into a folder, and flush them to disk."""
    for name, content in contents.files.items():
        os.makedirs(os.path.dirname(f"{folder}/{name}"), 0o700, exist_ok=True)
        with open(f"{folder}/{name}", "wb") as file:
            os.fchmod(file.fileno(), 0o700 if name in contents.executable else 0o600)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def put(path: str, source: Contents | str) -> None:
    """Install a package at a path, replacing what is there. Contents are copied, and a folder's path is linked to."""
    with _scratch(path) as scratch:
        new, old = f"{scratch}/new", f"{scratch}/old"
        if isinstance(source, str):
            os.symlink(source, new)
        else:
            _write(new, source)
        with contextlib.suppress(FileNotFoundError):
            os.rename(path, old)
        try:
            os.rename(new, path)
        except OSError:
            if os.path.lexists(old):
                os.rename(old, path)
            raise


def take_away(path: str) -> None:
    """Delete an installed package, or only its link if it is linked."""
    with _scratch(path) as scratch:
        os.rename(path, f"{scratch}/old")
