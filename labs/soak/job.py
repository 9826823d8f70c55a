"""The command that Roost runs: `job.py KIND UNITS [NAME]`.

It proves exclusion with file locks, which the kernel frees however a process dies.
"""

import fcntl
import os
import signal
import sys
import time

from journal import CAPACITY, note, path


def _lock(name: str) -> bool:
    """Held until this process ends."""
    try:
        fcntl.flock(os.open(f"{path()}.{name}.lock", os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def main(kind: str, units: str, name: str = "") -> None:
    parent = os.getppid()
    subject = name or os.environ.get("ROOST_GOAL_ID") or f"{os.environ['ROOST_TEAM']}.{os.environ['ROOST_TASK_ID']}"
    attempt = int(os.environ.get("ROOST_ATTEMPT", 1))
    # A goal counts its attempts afresh when it is taken again, so only the run tells them apart.
    note("began", subject, os.environ.get("ROOST_RUN", ""))
    if not _lock(subject):
        note("overlap", subject, attempt)
    if int(units):
        note("slot", subject, next((slot for slot in range(CAPACITY) if _lock(f"slot{slot}")), -1))
    time.sleep(0.2)
    if kind == "hosted" and os.getppid() != parent:
        # Its host is dead. It stays, as a long build would, so it is an orphan unless Roost ends it.
        signal.pause()
    note("ended", subject, attempt)


if __name__ == "__main__":
    main(*sys.argv[1:])
