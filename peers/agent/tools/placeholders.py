"""Keeping `[redacted]` from being written back. A model that is shown the mark takes it for the file's real text."""

from collections.abc import Callable

from ...protocol.secrets import REDACTED
from .tool import ToolError

_REFUSAL = (
    f"{REDACTED} stands for a secret that you are not shown, and writing it would destroy the real value. "
    "Nothing was done. Use edit_file on the text around the secret, or name its variable."
)


class Placeholders:
    """Redacts what a model is shown, and remembers the lines in which it has seen `[redacted]`."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._shown_lines: set[str] = set()
        """The lines in which the model has seen a secret replaced."""

    def note_shown(self, text: str) -> None:
        """Remember the lines with `[redacted]` in a text that the model has seen."""
        self._shown_lines.update(_marked_lines(text))

    def hide_secrets(self, text: str) -> str:
        """Redact a text that the model is about to be shown."""
        redacted = self._redact(text)
        if redacted != text:
            self.note_shown(redacted)
        return redacted

    def refuse_in_arguments(self, text: str) -> None:
        """Raise if the arguments of a command or an outside tool hold `[redacted]`, once the model has been shown it.

        Such a call could write the placeholder over the real secret, in any file.
        """
        if self._shown_lines and REDACTED in text:
            raise ToolError(_REFUSAL)

    def refuse_in_change(self, old: str, new: str) -> None:
        """Raise ToolError if a change to a file writes `[redacted]` in place of a real secret.

        Adding a copy of a redacted line is refused too, since the file may later be moved over one with the secret.
        """
        if REDACTED not in new:
            return
        loses_secret = self._count_secrets(new) < self._count_secrets(old)
        added_lines = _marked_lines(new) - _marked_lines(old)
        if loses_secret or added_lines & self._shown_lines:
            raise ToolError(_REFUSAL)

    def _count_secrets(self, text: str) -> int:
        """How many real secrets a text holds. A literal `[redacted]` is not one."""
        return self._redact(text).count(REDACTED) - text.count(REDACTED)


def _marked_lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if REDACTED in line}
