"""Ending all the processes of a run or a host, and no others.

A process belongs to a run if it has the run's marker in its environment, descends from a member, or is in
a session that a member began. Each run begins its own, and no process can join an existing session.
As a program, this ends what a dead host left.
"""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterable

import psutil

from ..protocol import RUN_VARIABLE

GRACE_SECONDS = 2.0
_GIVE_UP_SECONDS = 30.0
_FIRST_PAUSE_SECONDS = 0.005
_MAX_PAUSE_SECONDS = 0.1
# Threads that scan at once spend their time handing over the interpreter.
_SCAN_LOCK = threading.Lock()


def end(marker: str | None, *leaders: int) -> None:
    """Send SIGTERM to a run's processes, then SIGKILL to any left after `GRACE_SECONDS`, and wait until all are gone.

    `marker` is matched as a prefix of each process's `ROOST_RUN`, so one can cover all of a host's runs. `leaders` are
    the pids of session leaders.
    """
    sessions = set(leaders)
    signalled: set[psutil.Process] = set()
    began, pause = time.monotonic(), _FIRST_PAUSE_SECONDS
    while True:
        members = _find_members(marker, sessions, signalled)
        elapsed = time.monotonic() - began
        if not members or elapsed >= _GIVE_UP_SECONDS:
            return
        for process in members:
            # psutil checks that the pid is still that process's before it signals.
            with contextlib.suppress(psutil.Error):
                if elapsed > GRACE_SECONDS:
                    process.kill()
                elif process not in signalled:
                    process.terminate()
                    process.send_signal(signal.SIGCONT)  # A stopped process would not act on SIGTERM.
        signalled.update(members)
        time.sleep(pause)
        pause = min(2 * pause, _MAX_PAUSE_SECONDS)


def _find_members(marker: str | None, sessions: set[int], known: set[psutil.Process]) -> list[psutil.Process]:
    """Return the run's living processes, and add the sessions that they lead to `sessions`.

    A process is the run's if its `ROOST_RUN` starts with `marker`, if it is in one of `sessions` or in `known`, or if
    it descends from such a one. They are sorted by pid. Parents then mostly come first, so that a shell goes before it
    can start its next command.
    """
    session_of: dict[psutil.Process, int] = {}
    members: dict[int, psutil.Process] = {}
    with _SCAN_LOCK:
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                # Session 0 is the kernel's threads, which are most of a quiet machine's processes.
                if session := os.getsid(pid):
                    process = psutil.Process(pid)
                    session_of[process] = session
                    if session in sessions or process in known or (marker and _is_marked(process, marker)):
                        members[pid] = process
    if not members:
        return []
    parent_of = _parents_of_living(session_of)
    members = {pid: process for pid, process in members.items() if process in parent_of}
    while True:
        sessions.update(pid for pid, process in members.items() if session_of[process] == pid)
        new_members = {
            process.pid: process
            for process, parent in parent_of.items()
            if process.pid not in members and (session_of[process] in sessions or parent in members)
        }
        if not new_members:
            return [members[pid] for pid in sorted(members)]
        members |= new_members


def _parents_of_living(processes: Iterable[psutil.Process]) -> dict[psutil.Process, int]:
    """Map each process that is this user's, and is not a zombie, to its parent's pid."""
    parent_of = {}
    for process in processes:
        with contextlib.suppress(psutil.Error), process.oneshot():
            if process.status() != psutil.STATUS_ZOMBIE and process.uids().real == os.getuid():
                parent_of[process] = process.ppid()
    return parent_of


def _is_marked(process: psutil.Process, marker: str) -> bool:
    return process.environ().get(RUN_VARIABLE, "").startswith(marker)


if __name__ == "__main__":
    end(sys.argv[1], *map(int, sys.argv[2:]))
