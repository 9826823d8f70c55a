"""Lines that are redrawn in place, below whatever else is printed."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from rich.console import RenderableType
from rich.live import Live

from .output import AWAITING_ANSWER, PRINT_LOCK


class _HiddenWhileAsking:
    """A view for rich to render, which is empty while the person is typing an answer."""

    def __init__(self, view: Callable[[], RenderableType]) -> None:
        self._view = view

    def __rich__(self) -> RenderableType:
        return "" if AWAITING_ANSWER.is_set() else self._view()


@contextlib.contextmanager
def live_region(
    view: Callable[[], RenderableType], *, refresh_seconds: float | None = None
) -> Iterator[Callable[[], None]]:
    """Keep `view()` at the bottom of the terminal while the block runs, and yield a function that redraws it.

    With `refresh_seconds`, a thread also redraws it that often. Rich works out what to erase some time before it
    writes, so each of its steps holds the lock that all other printing holds.
    """
    live, is_over = Live(_HiddenWhileAsking(view), auto_refresh=False, transient=True), threading.Event()

    def draw() -> None:
        with PRINT_LOCK:
            if not (is_over.is_set() or AWAITING_ANSWER.is_set()):
                live.refresh()

    def tick() -> None:
        while not is_over.wait(refresh_seconds):
            draw()

    try:
        with PRINT_LOCK:
            live.start(refresh=True)
        if refresh_seconds:
            threading.Thread(target=tick, daemon=True).start()
        yield draw
    finally:
        with PRINT_LOCK:
            is_over.set()
            live.stop()
