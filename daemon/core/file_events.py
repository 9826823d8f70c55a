"""Hearing that files have changed, so that nothing need look at them while they have not."""

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from selectors import EVENT_READ

from .hub import Hub

_OVERFLOW = -1


class FileEvents:
    """Watches files through inotify. Where there is none, `once` says so."""

    def __init__(self, hub: Hub) -> None:
        self._listeners: dict[int, set[Callable[[], None]]] = {}
        self._inotify = None
        if sys.platform == "linux":
            from inotify_simple import INotify, flags

            self._of_folder = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
            self._of_file = flags.MODIFY | flags.ATTRIB
            self._of_any = flags.DELETE_SELF | flags.MOVE_SELF | flags.ONESHOT
            with contextlib.suppress(OSError):
                self._inotify = INotify(nonblocking=True)
                hub.watch(self._inotify.fileno(), EVENT_READ, self._dispatch)

    def once(self, paths: Sequence[str], listener: Callable[[], None]) -> bool:
        """Call `listener` when one of these files next changes or appears, or a folder gains or loses an entry.

        Read the files after this call, so that no change is missed. Returns False if they cannot be watched, in which
        case the caller must poll.
        """
        if sys.platform != "linux" or not self._inotify:
            return False
        try:
            for path in paths:
                while not os.path.exists(path):
                    path = os.path.dirname(path)
                kinds = self._of_any | (self._of_folder if os.path.isdir(path) else self._of_file)
                self._listeners.setdefault(self._inotify.add_watch(path, kinds), set()).add(listener)
        except OSError:
            return False
        return True

    def _dispatch(self) -> None:
        """Call the listeners of each watch that has fired, or of every watch if events were lost."""
        if sys.platform != "linux" or not self._inotify:
            return
        for event in self._inotify.read(timeout=0):
            for watch in list(self._listeners) if event.wd == _OVERFLOW else [event.wd]:
                for listener in self._listeners.pop(watch, ()):
                    listener()
