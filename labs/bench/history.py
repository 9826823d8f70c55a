"""Whether a long history slows the goal queue."""

from collections.abc import Callable
from pathlib import Path

from scratch import Scratch, require, scratch_home

from roost.peers import connect

from . import bulk, report
from .harness import TINY, Size, flatten, interleave, repeat, timed
from .others import Peers

FRESH, OLD = "no history", "long history"
METHOD = "`next_goal` through the Python client, in two homes, one of whose projects has {:,} finished goals."


def _fill(scratch: Scratch, home: Path, goals: int) -> None:
    with bulk.pipeline(home, path=str(scratch.project)) as call:
        for _ in range(goals // bulk.AT_ONCE):
            added = call("goals.add", [{"objective": "done long ago"}] * bulk.AT_ONCE)
            done = call("goals.complete", [{"id": goal["id"]} for goal in added])
            require(all(goal["status"] == "complete" for goal in done), "the history is of finished goals")


def _turn(scratch: Scratch, finished: int) -> Callable[[float], list[float]]:
    home = scratch.folder / f"home-{finished}"
    peer = scratch.cleanup.enter_context(connect("worker", scratch.project, home=home))
    _fill(scratch, home, finished)

    def sample() -> float:
        peer.add_goal("the next one")
        seconds = timed(peer.next_goal)
        peer.complete_goal()
        return seconds

    return lambda seconds: repeat(sample, seconds / 3)


def run(size: Size, _: Peers) -> None:
    finished = bulk.AT_ONCE if size is TINY else 100_000
    report.heading("Taking a goal", METHOD.format(finished))
    with scratch_home() as scratch:
        rounds = interleave(size, {FRESH: _turn(scratch, 0), OLD: _turn(scratch, finished)})
    samples = {label: flatten(turns) for label, turns in rounds.items()}
    report.compare(report.medians(samples), OLD, FRESH, "time", 1.5)
