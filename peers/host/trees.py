"""Ending all the processes of a run or a host, and no others.

A process belongs to a run if it has the run's marker in its environment, descends from a member, or is in
a session that a member began. Each run begins its own, and no process can join an existing session.
As a program, this ends what a dead host left.
"""

import contextlib
import os
import signal
import sys
import time

import psutil

from ..protocol import RUN_VARIABLE

GRACE_SECONDS = 2.0
_UNKILLABLE_SECONDS = 30.0
_FIRST_LOOK_SECONDS = 0.005
_LAST_LOOK_SECONDS = 0.1


def end(marker: str, session: int | None = None) -> None:
    """SIGTERM, then SIGKILL for those that outlast the grace. `marker` may be the start of many."""
    sessions = {session} if session else set()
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


def _members(marker: str, sessions: set[int], known: set[psutil.Process]) -> list[psutil.Process]:
    """Parents mostly come first, so that a shell goes before it can start its next command."""
    living: dict[psutil.Process, tuple[int, int]] = {}
    members: dict[int, psutil.Process] = {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            with process.oneshot():
                if process.status() == psutil.STATUS_ZOMBIE or process.uids().real != os.getuid():
                    continue
                living[process] = (process.ppid(), os.getsid(pid))
            if process in known or process.environ().get(RUN_VARIABLE, "").startswith(marker):
                members[pid] = process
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


if __name__ == "__main__":
    end(sys.argv[1])
