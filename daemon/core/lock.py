"""The lock of whoever may write the database: the daemon, or a repair."""

import contextlib
import fcntl
import os
import time

from ...peers.protocol import RoostError
from ...peers.protocol.home import Home

_LOCK_SECONDS = 0.5


def take_lock(home: Home) -> int:
    """Take the home's lock, and return the descriptor that holds it until it is closed. Raises if another has it."""
    lock = os.open(home.daemon_lock, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + _LOCK_SECONDS
    # A client that asks whether a daemon lives holds the lock for an instant.
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.write(lock, b"%-10d" % os.getpid())
            return lock
        time.sleep(0.005)
    raise RoostError("DAEMON_UNAVAILABLE", f"A daemon already serves {home.path}. Run `roost daemon stop` first.")
