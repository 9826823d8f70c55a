"""What was typed in earlier sessions."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from prompt_toolkit.history import FileHistory

from ...peers.protocol.home import Home, open_private
from ...peers.user_files import replace_file

_MAX_BYTES = 1024 * 1024


class PrivateHistory(FileHistory):
    """A history file that only its user can read.

    A line that starts with a space is not kept. Errors in reading or writing the file are ignored.
    """

    def __init__(self, home: Home) -> None:
        self._path = Path(home.path, "history")
        super().__init__(self._path)

    def load_history_strings(self) -> Iterable[str]:
        """Load the history. A file that has grown past its limit is first cut to its newer half."""
        with contextlib.suppress(OSError):
            if self._path.stat().st_size > _MAX_BYTES:
                # Each entry begins with a comment that gives its time.
                _, start, newer = self._path.read_bytes()[-_MAX_BYTES // 2 :].partition(b"\n# ")
                replace_file(str(self._path), start + newer, new_mode=0o600)
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        if not string.startswith(" "):
            with contextlib.suppress(OSError, UnicodeEncodeError):
                os.close(open_private(str(self._path), os.O_CREAT))
                super().store_string(string)
