"""The command that Roost runs: `job.py KIND UNITS [NAME]`. KIND is `free`, `hosted`, or `flaky` to fail once."""

import contextlib
import os
import signal
import sys
import time

from journal import CAPACITY, JOBS, RESOURCE, note, occupying


def main(kind: str, units: str, name: str = "") -> None:
    parent, team = os.getppid(), None if name else os.environ.get("ROOST_TEAM")
    subject = name or os.environ.get("ROOST_GOAL_ID") or f"{team}.{os.environ['ROOST_TASK_ID']}"
    attempt = int(os.environ.get("ROOST_ATTEMPT", 1))
    # A goal counts its attempts afresh when it is taken again, so only the run tells them apart.
    note("began", subject, attempt if team else os.environ.get("ROOST_RUN", ""))
    with (
        occupying(f"work-{subject}"),
        occupying(f"jobs-{team}", JOBS) if team else contextlib.nullcontext(),
        occupying(RESOURCE, CAPACITY, int(units)),
    ):
        time.sleep(0.2)
        if kind != "free" and os.getppid() != parent:
            # Its host is dead. It stays, as a long build would, so it is an orphan unless Roost ends it.
            signal.pause()
        if kind == "flaky" and attempt == 1:
            sys.exit("the first attempt fails")
        note("ended", subject, attempt)


if __name__ == "__main__":
    main(*sys.argv[1:])
