"""Marks that say which conversations' hooks reach a relay.

A product can be started without Roost's MCP server, or lose it, and then only fails the hooks that call the relay.
So each such hook has a fallback, a shell line that starts the hook program unless a living relay has left its mark.
A mark is a file that is named after the product's process and the conversation, holds the relay's pid,
and is locked for as long as the relay lives.
"""

import contextlib
import fcntl
import os
import re
import time

from ..protocol.home import Home, open_private

_MAX_OWN_MARKS = 16
_SETTLING_SECONDS = 3
"""How long a relay that replaces another waits before it leaves a mark. When a relay dies in a call, Claude Code
repeats the call with a new relay, and may then count the new one as lost too."""

# `kill -0` would not do, because Codex leaves a dead relay as a zombie.
EXIT_IF_MARKED = (
    "payload=$(cat); key=${payload#'{\"session_id\":\"'}; key=${key%%'\"'*}; "
    '{ read -r relay <"${ROOST_HOME:-$HOME/.roost}/relays/$PPID-$key" && '
    'if [ -d /proc/self ]; then [ -e "/proc/$relay/cwd" ]; else ps -o state= -p "$relay" | grep -qv Z; fi; '
    "} 2>/dev/null && exit 0; "
)
"""Shell code that exits if `is_marked` would be true, which saves starting Python.
Otherwise it leaves the hook's input in `$payload`."""


class RelayMarks:
    """The marks of the product process that started this one. A `key` is a conversation's id, from a payload."""

    def __init__(self, home: Home) -> None:
        self._folder = f"{home.path}/relays"
        self._own: dict[str, int] = {}
        """The descriptors that hold the locks of this relay's marks, by path."""
        self._trusted_from: float | None = None
        """The monotonic time from which this relay may leave marks. None until it first tries to."""

    def _path(self, key: object) -> str | None:
        """The file that says which relay handles a conversation's hooks. None if the key is not safe in a file name."""
        is_plain = isinstance(key, str) and re.fullmatch(r"[\w-]{1,100}", key, re.ASCII)
        return f"{self._folder}/{os.getppid()}-{key}" if is_plain else None

    def is_marked(self, key: object) -> bool:
        """Whether a living relay handles this conversation's hooks, so that the fallback hook need not."""
        path = self._path(key)
        return bool(path and _is_locked(path))

    def mark(self, key: object) -> None:
        """Write and lock the file that says that this relay handles a conversation's hooks.

        A failure is ignored, since without the file a hook is only handled twice.
        """
        path = self._path(key)
        if not path or path in self._own:
            return
        if self._trusted_from is None:
            replaces_another = os.path.exists(path)
            self._trusted_from = time.monotonic() + (_SETTLING_SECONDS if replaces_another else 0)
        if time.monotonic() < self._trusted_from:
            return
        with contextlib.suppress(OSError):
            with contextlib.suppress(FileExistsError):
                os.mkdir(self._folder, 0o700)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)  # The relay that this one replaces may still hold it.
            descriptor = self._own[path] = open_private(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            os.write(descriptor, b"%d\n" % os.getpid())
            if len(self._own) > _MAX_OWN_MARKS:
                oldest = next(iter(self._own))
                os.close(self._own.pop(oldest))
            self._remove_unlocked()

    def _remove_unlocked(self) -> None:
        """Delete the marker files of relays that have ended. A living relay keeps its files locked."""
        for name in os.listdir(self._folder):
            path = f"{self._folder}/{name}"
            # An empty mark is about to be locked.
            if os.path.getsize(path) and not _is_locked(path):
                os.unlink(path)


def _is_locked(path: str) -> bool:
    """Whether a process holds an exclusive lock on the file. False if the file is missing."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
