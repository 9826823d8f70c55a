"""How long a resource lies unused between two queued commands."""

import functools
import itertools
import os
import subprocess
from collections.abc import Callable

from scratch import BIN, Scratch, require, scratch_home, wait_until

from roost.peers import connect

from . import report
from .harness import Size, flatten, interleave, settle
from .others import Peers

ROOST, FLOCK, PARALLEL = "roost run", "flock", "GNU parallel"
STAMP = """\
echo "start $EPOCHREALTIME" >> stamps
read -r < gate
echo "end $EPOCHREALTIME" >> stamps
"""
COMMAND = ("bash", "stamp.sh")
METHOD = (
    "Copies of one bash script, which stamps its start and its end, queue for one place. The first is held until all "
    "the others are queued and every process is asleep, and then they run back to back. A gap runs from an end stamp "
    "to the next start stamp, so for everyone it includes one exit and one start of bash. `parallel -j1` keeps its "
    "queue in one process; the other two have a process for each waiter, and flock promises no order."
)

Enqueue = Callable[[], list[subprocess.Popen[bytes]]]
"""Queues the commands, and gives the processes that it started."""


def _contestants(scratch: Scratch, size: Size, peers: Peers) -> dict[str, Enqueue]:
    observer = scratch.cleanup.enter_context(connect("observer", scratch.project))
    places = range(size.queued)

    def roost() -> list[subprocess.Popen[bytes]]:
        started = [
            scratch.start(BIN / "roost", "run", "lock", "--", *COMMAND, stderr=subprocess.DEVNULL) for _ in places
        ]
        wait_until(
            lambda: sum(len(each.queue) for each in observer.resources()) == size.queued - 1, "all but one are queued"
        )
        return started

    contestants: dict[str, Enqueue] = {ROOST: roost}
    if "flock" in peers:
        contestants[FLOCK] = lambda: [scratch.start(peers["flock"], "lock", *COMMAND) for _ in places]
    if "parallel" in peers:
        jobs = (*COMMAND, ":::", *map(str, places))
        contestants[PARALLEL] = lambda: [scratch.start(peers["parallel"], "-j1", "-N0", *jobs)]
    return contestants


def _turn(scratch: Scratch, size: Size, enqueue: Enqueue, _seconds: float) -> list[float]:
    """One queue, however long that takes."""
    stamps = scratch.project / "stamps"
    stamps.write_bytes(b"")
    with open(scratch.project / "gate", "r+b", buffering=0) as gate:
        started = enqueue()
        wait_until(stamps.read_bytes, "the first command starts")
        settle(scratch.processes)
        gate.write(b"\n" * size.queued)
        # With a time-out `wait` polls, which would take a core from those that are measured.
        require(all(process.wait() == 0 for process in started), "every command succeeds")
    words = stamps.read_text(encoding="utf-8").split()
    require(words[::2] == ["start", "end"] * size.queued, "each command ran, and no two at once")
    moments = [float(word) for word in words[1::2]]
    return [start - end for end, start in itertools.pairwise(moments)][1::2]


def run(size: Size, peers: Peers) -> None:
    report.heading("From one queued command to the next", METHOD)
    with scratch_home() as scratch:
        if not scratch.run("bash", "-c", "echo $EPOCHREALTIME").strip():
            print("This section is skipped, as its stamps need bash 5.")
            return
        (scratch.project / "stamp.sh").write_text(STAMP, encoding="utf-8")
        os.mkfifo(scratch.project / "gate")
        contestants = _contestants(scratch, size, peers)
        turns = {label: functools.partial(_turn, scratch, size, enqueue) for label, enqueue in contestants.items()}
        samples = {label: flatten(gaps) for label, gaps in interleave(size, turns).items()}
    report.table([{"": label, **report.times(gaps)} for label, gaps in samples.items()])
    medians = {label: report.percentile(gaps, 50) for label, gaps in samples.items()}
    report.compare(medians, ROOST, FLOCK, "time", target=3)
    report.compare(medians, ROOST, PARALLEL, "time", target=1 / 2)
