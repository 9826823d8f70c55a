"""Which processes live.

A process is named `PID:MARK`, where the mark tells it from any other that had or will have that pid.
"""

import contextlib
import functools
import os
import select
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import psutil
import trio

_NO_HANDLE_SECONDS = 0.25


def identify(pid: int) -> str | None:
    """The name of a living process. A zombie is dead."""
    if pid <= 0:
        return None
    try:
        process = psutil.Process(pid)
        if process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            return None
    except psutil.Error:
        return None
    # psutil hashes the pid with the start time since boot. `create_time()` moves when the clock is stepped.
    return f"{pid}:{(hash(process) ^ _boot()) & 0xFFFFFFFFFFFF:x}"


@functools.cache
def _boot() -> int:
    return zlib.crc32(Path("/proc/sys/kernel/random/boot_id").read_bytes()) if sys.platform == "linux" else 0


def pid_of(process: str) -> int:
    return int(process.partition(":")[0])


def is_alive(process: str) -> bool:
    return identify(pid_of(process)) == process


def ancestors(pid: int) -> Iterator[str]:
    """Nearest first."""
    with contextlib.suppress(psutil.Error):
        while pid > 1:
            pid = psutil.Process(pid).ppid()
            if name := identify(pid):
                yield name


def identify_child(pid: int, parent: str) -> str | None:
    """Like `identify`, for a pid that a client gives. In another pid namespace it could mean any process."""
    return identify(pid) if next(ancestors(pid), None) == parent else None


async def wait_for_death(process: str) -> None:
    with contextlib.suppress(OSError, AttributeError), _handle(pid_of(process)) as handle:
        # Checked after opening, or the handle could belong to a later process with that pid.
        if is_alive(process):
            await trio.lowlevel.wait_readable(handle)
        return
    # There is no handle before Linux 5.3, in a Python built without `pidfd_open`, or out of descriptors.
    while is_alive(process):
        await trio.sleep(_NO_HANDLE_SECONDS)


@contextlib.contextmanager
def _handle(pid: int) -> Iterator[int]:
    """A descriptor that becomes readable when the process exits."""
    if sys.platform == "darwin":
        with contextlib.closing(select.kqueue()) as queue:
            queue.control([select.kevent(pid, select.KQ_FILTER_PROC, select.KQ_EV_ADD, select.KQ_NOTE_EXIT)], 0)
            yield queue.fileno()
    else:
        handle = os.pidfd_open(pid)
        try:
            yield handle
        finally:
            os.close(handle)
