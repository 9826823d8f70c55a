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

import psutil

from ..protocol import RUN_VARIABLE

GRACE_SECONDS = 2.0
_UNKILLABLE_SECONDS = 30.0
_FIRST_LOOK_SECONDS = 0.005
_LAST_LOOK_SECONDS = 0.1
# Threads that scan at once spend their time handing over the interpreter.
_ONE_SCAN = threading.Lock()


def end(marker: str | None, *leaders: int) -> None:
    """SIGTERM, then SIGKILL for those that outlast the grace. `marker` may be the start of many."""
    sessions = set(leaders)
    known: set[psutil.Process] = set()
    began, pause = time.monotonic(), _FIRST_LOOK_SECONDS
    while (members := _members(marker, sessions, known)) and time.monotonic() - began < _UNKILLABLE_SECONDS:
        forced = time.monotonic() - began > GRACE_SECONDS
        for process in members:
            # psutil checks that the pid is still that process's before it signals.
            with contextlib.suppress(psutil.Error):
                if forced:
                    process.kill()
                elif process not in known:
                    process.terminate()
                    process.send_signal(signal.SIGCONT)
        known.update(members)
        time.sleep(pause)
        pause = min(2 * pause, _LAST_LOOK_SECONDS)


def _members(marker: str | None, sessions: set[int], known: set[psutil.Process]) -> list[psutil.Process]:
    """Parents mostly come first, so that a shell goes before it can start its next command."""
    session_of, members = {}, {}
    with _ONE_SCAN:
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
    living: dict[psutil.Process, tuple[int, int]] = {}
    for process, session in session_of.items():
        with contextlib.suppress(psutil.Error), process.oneshot():
            if process.status() != psutil.STATUS_ZOMBIE and process.uids().real == os.getuid():
                living[process] = (process.ppid(), session)
    members = {pid: process for pid, process in members.items() if process in living}
    while True:
        sessions.update(pid for pid, process in members.items() if living[process][1] == pid)
        more = {
            process.pid: process
            for process, (parent, session) in living.items()
            if process.pid not in members and (session in sessions or parent in members)
        }
        if not more:
            return [members[pid] for pid in sorted(members)]
        members |= more


def _is_marked(process: psutil.Process, marker: str) -> bool:
    return process.environ().get(RUN_VARIABLE, "").startswith(marker)


if __name__ == "__main__":
    end(sys.argv[1], *map(int, sys.argv[2:]))
