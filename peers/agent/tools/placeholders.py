"""Keeping `[redacted]` from being written back. A model that is shown it takes it for the file's real text."""

from collections.abc import Callable

from ...protocol.secrets import REDACTED
from .results import Mistake

_CAUSE = f"{REDACTED} stands for a secret that you are not shown, and writing it would destroy the real value."
_ADVICE = "Nothing was done. Use edit_file on the text around the secret, or name its variable."


class Placeholders:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._shown_lines: set[str] = set()
        """The lines in which the model has seen a secret replaced."""

    def note_shown(self, text: str) -> None:
        self._shown_lines.update(line.strip() for line in text.splitlines() if REDACTED in line)

    def hide(self, text: str) -> str:
        """Redact text that the model is about to be shown."""
        if (hidden := self._redact(text)) != text:
            self.note_shown(hidden)
        return hidden

    def check_arguments(self, text: str) -> None:
        """For a command or another program's tool, of which Roost cannot tell where it writes."""
        if self._shown_lines and REDACTED in text:
            raise Mistake(f"{_CAUSE} {_ADVICE}")

    def check_change(self, old: str, new: str) -> None:
        """Refuse the mark in place of a file's secret, and a copy of a redacted line, which may be moved over one."""
        added = {line.strip() for line in new.splitlines() if REDACTED in line}
        added -= {line.strip() for line in old.splitlines()}
        if REDACTED in new and (self._count_secrets(new) < self._count_secrets(old) or added & self._shown_lines):
            raise Mistake(f"{_CAUSE} {_ADVICE}")

    def _count_secrets(self, text: str) -> int:
        return self._redact(text).count(REDACTED) - text.count(REDACTED)
