"""Everything that is printed passes through here, so nobody's text can drive the terminal."""

import json
import sys
from collections.abc import Sequence
from typing import Any, TextIO

_CONTROLS = (*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0))
_DIRECTION_OVERRIDES = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = {code: f"\\x{code:02x}" for code in _CONTROLS} | {code: f"\\u{code:04x}" for code in _DIRECTION_OVERRIDES}
_CELL_CHARACTERS = 72


def harmless(text: str) -> str:
    """Control characters, but for newline and tab, as visible escapes."""
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def write(text: str, file: TextIO | None = None) -> None:
    """Text that is known to be safe. It has left this process when this returns."""
    encoding = (file or sys.stdout).encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="", file=file, flush=True)


def say(text: str, file: TextIO | None = None) -> None:
    write(f"{harmless(text)}\n", file)


def note(text: str) -> None:
    """For the person, and not part of the result."""
    say(text, sys.stderr)


def document(result: Any) -> None:
    write(f"{json.dumps(result)}\n")


def log_text(text: str) -> None:
    """A command's own output. A pipe gets it as it was; a terminal gets it without colours or controls."""
    if sys.stdout.isatty():
        import re

        text = harmless(re.sub(r"\x1b\[[0-9;]*[mK]", "", text).replace("\r\n", "\n").replace("\r", "\n"))
    write(text)


def indented(text: str, margin: str = "    ") -> str:
    """Later lines are set in, so that they cannot pass for lines of Roost's or of another peer's."""
    return text.removesuffix("\n").removesuffix("\r").replace("\n", f"\n{margin}")


def headline(text: str) -> str:
    line, _, rest = text.strip().partition("\n")
    return f"{line[:_CELL_CHARACTERS].rstrip()}…" if rest or len(line) > _CELL_CHARACTERS else line


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [["" if cell is None else harmless(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def fields(**values: object) -> str:
    """One a line, leaving out those that are empty."""
    width = max(map(len, values)) + 2
    return "\n".join(
        f"{name:<{width}}{indented(str(value), ' ' * width)}"
        for name, value in values.items()
        if value not in (None, "")
    )


def clock(time: str) -> str:
    """Local time, with the date unless it is today."""
    from datetime import date, datetime

    moment = datetime.fromisoformat(time).astimezone()
    return moment.strftime("%H:%M:%S" if moment.date() == date.today() else "%Y-%m-%d %H:%M")
