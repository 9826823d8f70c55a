"""Lines that are redrawn in place, below whatever else is printed."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from rich.console import RenderableType
from rich.live import Live

from .output import ASKING, PRINTING


class _UnlessAsking:
    def __init__(self, view: Callable[[], RenderableType]) -> None:
        self._view = view

    def __rich__(self) -> RenderableType:
        return "" if ASKING.is_set() else self._view()


@contextlib.contextmanager
def region(view: Callable[[], RenderableType], *, every: float | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function that draws it again, as also happens `every` so many seconds.

    Rich works out what to erase some time before it writes, so each of its steps takes turns with other printing.
    """
    live, is_over = Live(_UnlessAsking(view), auto_refresh=False, transient=True), threading.Event()

    def draw() -> None:
        with PRINTING:
            if not (is_over.is_set() or ASKING.is_set()):
                live.refresh()

    def tick() -> None:
        while not is_over.wait(every):
            draw()

    try:
        with PRINTING:
            live.start(refresh=True)
        if every:
            threading.Thread(target=tick, daemon=True).start()
        yield draw
    finally:
        with PRINTING:
            is_over.set()
            live.stop()
