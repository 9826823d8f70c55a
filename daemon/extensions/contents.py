"""A package's files, read whole and within bounds, so that what is hashed is what is checked, used and copied."""

import json
import os
import stat
import time
from collections.abc import Iterator
from typing import NamedTuple

from ..config import files

MANIFESTS = ("roost.extension.json", "autohand.extension.json")
MAX_FILE_BYTES = 256 * 1024
MAX_PACKAGE_BYTES = 4 << 20
MAX_ENTRIES = 500
_LEFT_OUT = (".git", "__pycache__", ".DS_Store")

Listing = dict[str, os.stat_result]


class Broken(Exception):
    """A package cannot be used. The text names the file, within the package, and the cause."""

    def __init__(self, name: str, cause: object) -> None:
        super().__init__(f"{name}: {cause}{'' if str(cause).endswith(('.', '?')) else '.'}")


class Contents(NamedTuple):
    """All of a package's files, by their paths within it."""

    files: dict[str, bytes]
    executable: list[str]
    """The names of the files that may be executed."""

    @property
    def digest(self) -> str:
        """The hash that trust in the package is tied to."""
        each = {name: files.digest_of(content) for name, content in self.files.items()}
        # The NUL keeps this from being the text of a single file that could be trusted for itself.
        return files.digest_of(b"\0" + json.dumps([each, self.executable], sort_keys=True).encode())


def _walk(root: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the relative path and the status of everything below a folder, without following links."""
    folders = [""]
    for folder in folders:
        with os.scandir(f"{root}/{folder}") as entries:
            for entry in entries:
                if entry.name not in _LEFT_OUT:
                    found = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(found.st_mode):
                        folders.append(f"{folder}{entry.name}/")
                    yield folder + entry.name, found


def listing(root: str) -> Listing:
    """List a package's files with their status. Raises Broken if the folder is no package, has links, or is too big."""
    if not os.path.isdir(root):
        raise Broken(root, "it is a link whose folder is gone" if os.path.islink(root) else "it is not a folder")
    if not any(os.path.lexists(f"{root}/{name}") for name in MANIFESTS):
        raise Broken(MANIFESTS[0], "there is no such file")
    found: Listing = {}
    try:
        for count, (name, status) in enumerate(_walk(root), 1):
            if count > MAX_ENTRIES:
                raise Broken(root, f"it has over {MAX_ENTRIES} files and folders")
            if not name.isprintable():
                raise Broken(ascii(name), "its name is not printable")
            if stat.S_ISLNK(status.st_mode):
                raise Broken(name, "it is a link")
            if not stat.S_ISDIR(status.st_mode):
                found[name] = status
    except OSError as error:
        raise Broken(ascii(error.filename), error.strerror) from None
    return dict(sorted(found.items()))


def stamp(listed: Listing) -> object:
    """Return a value that is equal for two listings only if no file changed between them.

    A file that changed just now could change again with the same time, so such a listing's stamp equals no other.
    """
    if any(abs(time.time_ns() - each.st_ctime_ns) <= files.SETTLED_NS for each in listed.values()):
        return object()
    return [(name, each.st_ino, each.st_size, each.st_ctime_ns) for name, each in listed.items()]


def read(root: str, listed: Listing) -> Contents:
    """Read the listed files. Raises Broken if one is not a regular file, or a size limit is passed."""
    found, total = {}, 0
    for name, status in listed.items():
        if not stat.S_ISREG(status.st_mode):
            raise Broken(name, "it is not a regular file")
        try:
            with open(os.open(f"{root}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                content = found[name] = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise Broken(name, error.strerror) from None
        if len(content) > MAX_FILE_BYTES:
            raise Broken(name, f"it is over {MAX_FILE_BYTES >> 10} KiB")
        total += len(content)
        if total > MAX_PACKAGE_BYTES:
            raise Broken(name, f"it takes the package over {MAX_PACKAGE_BYTES >> 20} MiB")
    return Contents(found, [name for name, status in listed.items() if status.st_mode & stat.S_IXUSR])
