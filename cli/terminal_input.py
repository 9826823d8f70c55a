"""Reading what the person types while the main thread follows some work."""

import contextlib
import os
import select
import sys
import threading
from collections.abc import Callable, Iterator

from ..peers.protocol import RoostError


def has_terminal() -> bool:
    """Say whether stdin is a terminal that this process may read, which a background job may not."""
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError):
        return False


@contextlib.contextmanager
def in_background(work: Callable[[int], object]) -> Iterator[None]:
    """Run `work` in a thread during the block. `work` gets a descriptor that becomes readable when it must return."""
    stop_fd, write_end = os.pipe()
    thread = threading.Thread(target=work, args=[stop_fd], daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.close(write_end)
        thread.join()
        os.close(stop_fd)


def read_line() -> str:
    """Read a line from a readable terminal. `sys.stdin` would buffer later lines, and hide them from `select`."""
    return os.read(sys.stdin.fileno(), 4096).decode(errors="replace")


def reading_lines(on_line: Callable[[str], object]) -> contextlib.AbstractContextManager[None]:
    """Pass each typed line to `on_line` while the block runs.

    Lines are read the whole time, so that one typed before a question appears can never answer it.
    """

    def read(stop_fd: int) -> None:
        while True:
            readable, _, _ = select.select([stop_fd, sys.stdin], [], [])
            if stop_fd in readable:
                return
            line = read_line()
            if not line:
                return
            with contextlib.suppress(RoostError):  # The main thread gets the same error, and reports it.
                on_line(line)

    return in_background(read)
