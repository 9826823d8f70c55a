"""The descriptors that feed the engine, behind the one that trio waits on.

With a task for each, every request would pass through the scheduler twice before it ran. Here, all that is
ready is also seen together: a death is known before any request that was made after it.
"""

import selectors
import sys
from collections.abc import Callable


class Hub:
    """A selector (epoll or kqueue) with a callback for each descriptor that it watches."""

    def __init__(self) -> None:
        self._selector = selectors.EpollSelector() if sys.platform == "linux" else selectors.KqueueSelector()

    def fileno(self) -> int:
        """A descriptor that is readable whenever a watched one is ready."""
        return self._selector.fileno()

    def watch(self, descriptor: int, events: int, on_ready: Callable[[], None] | None = None) -> None:
        """Call `on_ready` whenever a descriptor is ready for these events.

        With no events, stop watching, which must be done before the descriptor is closed.
        """
        if descriptor in self._selector.get_map():
            self._selector.unregister(descriptor)
        if events:
            self._selector.register(descriptor, events, on_ready)

    def poll(self) -> None:
        """Call back for every descriptor that is ready now."""
        for key, _ in self._selector.select(0):
            key.data()
