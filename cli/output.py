"""Everything that is printed passes through here, so nobody's text can drive the terminal."""

import json
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any, TextIO

from ..peers.protocol import wording

_CONTROLS = (*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0))
_DIRECTION_OVERRIDES = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = {code: f"\\x{code:02x}" for code in _CONTROLS} | {code: f"\\u{code:04x}" for code in _DIRECTION_OVERRIDES}
_CELL_CHARACTERS = 72
_NARROWEST_COLUMN = 12
_NARROWEST_LAST_COLUMN = 20

PRINTING = threading.RLock()
"""Held by the thread that writes to the terminal."""
ASKING = threading.Event()
"""Set while an answer is being typed. Its echo moves the cursor, so nothing may be redrawn in place."""


def harmless(text: str) -> str:
    """Control characters, but for newline and tab, as visible escapes."""
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def write(text: str, file: TextIO | None = None) -> None:
    """Text that is known to be safe. It has left this process when this returns."""
    encoding = (file or sys.stdout).encoding or "utf-8"
    try:
        with PRINTING:
            print(text.encode(encoding, "backslashreplace").decode(encoding), end="", file=file, flush=True)
    except BrokenPipeError:
        raise BrokenPipeError from None  # With its errno, click would turn it into exit status 1.


def say(text: str, file: TextIO | None = None) -> None:
    write(f"{harmless(text)}\n", file)


def note(text: str) -> None:
    """For the person, and not part of the result."""
    with PRINTING:  # A live region replaces `sys.stderr`.
        say(text, sys.stderr)


def document(*results: Any) -> None:
    """A line of JSON for each."""
    write("".join(f"{json.dumps(result)}\n" for result in results))


def plain_log(text: str) -> str:
    """A command's own output, without colours or controls."""
    import re

    return harmless(re.sub(r"\x1b\[[0-9;]*[mK]", "", text).replace("\r\n", "\n").replace("\r", "\n"))


def log_text(text: str) -> None:
    """A command's own output. A pipe gets it as it was; a terminal gets it plain."""
    write(plain_log(text) if sys.stdout.isatty() else text)


def indented(text: str, margin: str = "    ") -> str:
    """Later lines are set in, so that they cannot pass for lines of Roost's or of another peer's."""
    return text.removesuffix("\n").removesuffix("\r").replace("\n", f"\n{margin}")


def headline(text: str) -> str:
    return wording.headline(text, _CELL_CHARACTERS)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def fitted(text: str, width: int) -> str:
    """Cut to so many columns of a terminal."""
    if _width(text) <= width:
        return text
    text = text[: 2 * width]
    while text and _width(text) >= width:
        text = text[:-1]
    return f"{text}…"


def _narrowed(widths: list[int]) -> list[int]:
    """To a terminal's width. The first column has names to type, so it stays whole; a pipe gets everything whole."""
    if not (widths and os.isatty(1)):
        return widths
    import shutil

    least = [widths[0], *[_NARROWEST_COLUMN] * (len(widths) - 2), _NARROWEST_LAST_COLUMN]
    excess = sum(widths) + 2 * (len(widths) - 1) - shutil.get_terminal_size().columns
    widths = list(widths)
    for column in reversed(range(1, len(widths))):
        cut = max(0, min(excess, widths[column] - least[column]))
        widths[column] -= cut
        excess -= cut
    return widths


def table(rows: Sequence[Sequence[object]], *, wrap: bool = True) -> str:
    """On a terminal that is too narrow, the last column is wrapped or cut, and then the others are cut."""
    cells = [["" if cell is None else harmless(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = _narrowed([max(map(_width, column)) for column in zip(*cells, strict=True)])
    lines = []
    for *first, last in cells:
        cut = map(fitted, first, widths)
        start = "".join(cell + " " * (width - _width(cell) + 2) for cell, width in zip(cut, widths, strict=False))
        if wrap and _width(last) > widths[-1]:
            import textwrap

            # Wide characters take two columns, which `wrap` does not know.
            last = f"\n{' ' * _width(start)}".join(textwrap.wrap(last, widths[-1] * len(last) // _width(last)))
        else:
            last = fitted(last, widths[-1])
        lines.append((start + last).rstrip())
    return "\n".join(lines)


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
