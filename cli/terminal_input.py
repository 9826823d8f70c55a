"""Reading the terminal beside a command that is following work."""

import contextlib
import os
import select
import sys
import threading
from collections.abc import Callable, Iterator

from ..peers.protocol import RoostError


@contextlib.contextmanager
def in_background(work: Callable[[int], object]) -> Iterator[None]:
    """`work` runs in a thread. It gets a descriptor that becomes readable when it is to return."""
    stopped, stop = os.pipe()
    thread = threading.Thread(target=work, args=[stopped], daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.close(stop)
        thread.join()
        os.close(stopped)


def read_line() -> str:
    """Once stdin is readable. Python's buffer would hide later lines from `select`."""
    return os.read(sys.stdin.fileno(), 4096).decode(errors="replace")


def hearing(hear: Callable[[str], object]) -> contextlib.AbstractContextManager[None]:
    """Lines are read all along, so one that was typed before a question never answers it."""

    def read(stopped: int) -> None:
        while stopped not in select.select([stopped, sys.stdin], [], [])[0] and (line := read_line()):
            with contextlib.suppress(RoostError):  # Following the work meets the same fault, and reports it.
                hear(line)

    return in_background(read)
