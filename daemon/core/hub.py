"""The descriptors that feed the engine, behind the one that trio waits on.

With a task for each, every request would pass through the scheduler twice before it ran. Here, all that is
ready is also seen together: a death is known before any request that was made after it.
"""

import selectors
from collections.abc import Callable


class Hub:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()

    def fileno(self) -> int:
        return self._selector.fileno()  # pyright: ignore[reportAttributeAccessIssue]

    def watch(self, descriptor: int, events: int, on_ready: Callable[[], None] | None = None) -> None:
        """With no events, stop watching. That must come before the descriptor is closed."""
        if descriptor in self._selector.get_map():
            self._selector.unregister(descriptor)
        if events:
            self._selector.register(descriptor, events, on_ready)

    def poll(self) -> None:
        for key, _ in self._selector.select(0):
            key.data()
