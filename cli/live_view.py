"""A view that is drawn again at each change until the person leaves it. Messages still appear above it."""

import contextlib
import os
import select
import socket
import sys
import termios
import tty
from collections.abc import Callable, Iterator

from rich import get_console
from rich.text import Text

from ..peers import flow
from . import output
from .change_waiter import ChangeWaiter
from .live_region import live_region
from .shell import Shell

_LEAVING_KEYS = (b"q", b"\x1b", b"\n", b"\x04", b"")
_REDRAW_SECONDS = 1.0


@contextlib.contextmanager
def _unbuffered_keys() -> Iterator[None]:
    """Have the terminal deliver each key at once, without waiting for Enter."""
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


class _View:
    """The text of a live view, and the waiting that keeps it current while it watches for a key that leaves."""

    def __init__(self, shell: Shell) -> None:
        self.describe: Callable[[], str] = str
        self.text = Text()
        self.redraw: Callable[[], None] = lambda: None
        self._shell = shell
        self._last_drawn: object = None

    def draw(self) -> None:
        """Redraw the view if its text or the terminal's size has changed. Lines that do not fit are left out."""
        is_stale = os.path.exists(self._shell.home.stop_marker)
        footer = "The daemon is stopped, so this may be stale. q leaves." if is_stale else "Live. q leaves."
        lines = output.sanitized(self.describe()).split("\n")
        size = get_console().size
        room = max(size.height - 2, 3)
        if len(lines) > room:  # The last line is kept, since it sums up.
            lines[room - 2 : -1] = [f"… {len(lines) - room + 1} more lines"]
        if (lines, footer, size) != self._last_drawn:
            self._last_drawn = lines, footer, size
            self.text = Text.assemble("\n".join(lines), "\n", (footer, "dim"), no_wrap=True, overflow="ellipsis")
            self.redraw()

    def perform(self, step: flow.Step) -> object:
        """Perform a step as `flow.perform` does, but meanwhile watch the keyboard and keep elapsed times current."""
        if isinstance(step, flow.Pause):
            self._wait([], step.seconds)
            return False
        if not isinstance(step, flow.Exchange):
            return step()
        step.connection.sendall(step.line, flow.NO_SIGPIPE)
        while not (self._wait([step.connection], _REDRAW_SECONDS) and step.receive()):
            pass
        return step.answer

    def _wait(self, sources: list[socket.socket], seconds: float) -> bool:
        """Wait until one of `sources` is readable, and return whether one is. A timeout redraws the view.

        A key that leaves the view raises KeyboardInterrupt.
        """
        ready = select.select([sys.stdin, *sources], [], [], seconds)[0]
        if sys.stdin in ready and os.read(sys.stdin.fileno(), 1) in _LEAVING_KEYS:
            raise KeyboardInterrupt
        if not ready:
            self.draw()
        return any(source in ready for source in sources)


def show(shell: Shell, fetch: Callable[[], Callable[[], str]]) -> None:
    """Show a view until the person leaves it, and then print its last state.

    `fetch` asks the daemon, and is called after each change in the project. It returns a function that formats the
    answer, which is called again every second, so that elapsed times advance.
    """
    changes = ChangeWaiter(shell.link)
    shell.run(changes.wait())
    describe = fetch()
    view = _View(shell)
    with _unbuffered_keys(), live_region(lambda: view.text) as redraw, contextlib.suppress(KeyboardInterrupt):
        view.redraw = redraw
        while True:
            view.describe = describe
            view.draw()
            flow.run(changes.wait(), view.perform)
            describe = fetch()
    output.say(describe())
