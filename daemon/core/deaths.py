"""Seeing processes die, through one handle each."""

import contextlib
import os
import select
import sys
from collections.abc import Callable, Hashable
from selectors import EVENT_READ

import trio

from .hub import Hub
from .processes import is_alive, pid_of

_NO_HANDLE_SECONDS = 0.25
_PIDFD_OPEN = 434


class Deaths:
    """Calls back when a watched process exits."""

    def __init__(self, hub: Hub, nursery: trio.Nursery) -> None:
        self._hub = hub
        self._nursery = nursery
        self._awaited: dict[str, dict[Hashable, Callable[[], None]]] = {}

    def watch(self, process: str, purpose: Hashable, then: Callable[[], None]) -> None:
        """Call `then` once the process has died. A later call with the same `purpose` replaces this one."""
        is_new = process not in self._awaited
        self._awaited.setdefault(process, {})[purpose] = then
        if not is_new:
            return
        try:
            handle = _open_handle(pid_of(process))
        except OSError:
            # It is gone, or there is no handle: before Linux 5.3, or out of descriptors.
            self._nursery.start_soon(self._poll, process)
            return

        def on_exit() -> None:
            self._hub.watch(handle, 0)
            os.close(handle)
            self._died(process)

        self._hub.watch(handle, EVENT_READ, on_exit)
        # Checked after opening, or the handle could belong to a later process with that pid.
        if not is_alive(process):
            on_exit()

    async def _poll(self, process: str) -> None:
        """Wait for a process to exit by polling, for when no descriptor could be opened to report its exit."""
        while is_alive(process):
            await trio.sleep(_NO_HANDLE_SECONDS)
        self._died(process)

    def _died(self, process: str) -> None:
        for then in self._awaited.pop(process).values():
            then()


def _open_handle(pid: int) -> int:
    """A descriptor that becomes readable when the process exits."""
    if sys.platform != "darwin":
        return os.pidfd_open(pid) if hasattr(os, "pidfd_open") else _pidfd_by_number(pid)
    with contextlib.closing(select.kqueue()) as queue:
        queue.control([select.kevent(pid, select.KQ_FILTER_PROC, select.KQ_EV_ADD, select.KQ_NOTE_EXIT)], 0)
        return os.dup(queue.fileno())


def _pidfd_by_number(pid: int) -> int:
    """Call `pidfd_open` by its number. A Python built against old kernel headers, as conda-forge's is, lacks it."""
    import ctypes

    handle = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, (_PIDFD_OPEN, pid, 0)))
    if handle < 0:
        raise OSError(ctypes.get_errno(), "pidfd_open failed")
    return handle
