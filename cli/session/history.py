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
    """Only this user may read it. A line that starts with a space is not kept, and a fault loses only history."""

    def __init__(self, home: Home) -> None:
        self._path = Path(home.path, "history")
        super().__init__(self._path)

    def load_history_strings(self) -> Iterable[str]:
        with contextlib.suppress(OSError):
            if self._path.stat().st_size > _MAX_BYTES:
                _, start, newer = self._path.read_bytes()[-_MAX_BYTES // 2 :].partition(b"\n# ")
                replace_file(str(self._path), start + newer, new_mode=0o600)
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        if not string.startswith(" "):
            with contextlib.suppress(OSError, UnicodeEncodeError):
                os.close(open_private(str(self._path), os.O_CREAT))
                super().store_string(string)
