"""A view that is drawn again at each change until the person leaves it. Messages still appear above it."""

import contextlib
import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from typing import Any

from rich import get_console
from rich.text import Text

from ..peers import flow
from . import output
from .change_waiter import Changes
from .live_region import region
from .shell import Shell

_LEAVING_KEYS = (b"q", b"\x1b", b"\n", b"\x04", b"")
_CLOCK_SECONDS = 1.0


@contextlib.contextmanager
def _single_keys() -> Iterator[None]:
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


class _View:
    def __init__(self, shell: Shell) -> None:
        self.describe: Callable[[], str] = str
        self.text = Text()
        self.redraw: Callable[[], None] = lambda: None
        self._shell = shell
        self._drawn: object = None

    def draw(self) -> None:
        is_stale = os.path.exists(self._shell.home.stop_marker)
        footer = "The daemon is stopped, so this may be stale. q leaves." if is_stale else "Live. q leaves."
        lines, size = output.harmless(self.describe()).split("\n"), get_console().size
        if len(lines) > (room := max(size.height - 2, 3)):
            lines[room - 2 : -1] = [f"… {len(lines) - room + 1} more lines"]
        if (lines, footer, size) != self._drawn:
            self._drawn = lines, footer, size
            self.text = Text.assemble("\n".join(lines), "\n", (footer, "dim"), no_wrap=True, overflow="ellipsis")
            self.redraw()

    def perform(self, step: flow.Step) -> Any:
        """Like `flow.perform`, but it hears the keyboard and keeps running times current."""
        if isinstance(step, flow.Pause):
            self._wait([], step.seconds)
            return False
        if not isinstance(step, flow.Exchange):
            return step()
        step.connection.sendall(step.line, flow.NO_SIGPIPE)
        while not (self._wait([step.connection], _CLOCK_SECONDS) and step.receive()):
            pass
        return step.answer

    def _wait(self, sources: list[Any], seconds: float) -> bool:
        ready = select.select([sys.stdin, *sources], [], [], seconds)[0]
        if sys.stdin in ready and os.read(sys.stdin.fileno(), 1) in _LEAVING_KEYS:
            raise KeyboardInterrupt
        if not ready:
            self.draw()
        return any(source in ready for source in sources)


def watch(shell: Shell, read: Callable[[], Callable[[], str]]) -> None:
    """`read` asks the daemon, and gives a function that describes the answer as of the moment."""
    changes = Changes(shell.link)
    shell.run(changes.wait())
    describe, view = read(), _View(shell)
    with _single_keys(), region(lambda: view.text) as view.redraw, contextlib.suppress(KeyboardInterrupt):
        while True:
            view.describe = describe
            view.draw()
            flow.run(changes.wait(), view.perform)
            describe = read()
    output.say(describe())
