"""Whether a long history slows the goal queue."""

import json
import socket
from collections.abc import Callable

from scratch import Scratch, require, scratch_home

from roost.peers import connect

from . import report
from .harness import TINY, Size, flatten, interleave, repeat, timed
from .others import Peers

FRESH, OLD = "no history", "long history"
METHOD = "`next_goal` through the Python client, in two homes, one of whose projects has {:,} finished goals."
_AT_ONCE = 200


def _fill(scratch: Scratch, path: str, goals: int) -> None:
    """Pipelined on the socket, so that many share each commit."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
        connection.connect(path)

        def call(method: str, each: list[dict[str, str]]) -> list[dict[str, str]]:
            lines = (json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}) for params in each)
            connection.sendall("".join(f"{line}\n" for line in lines).encode())
            return [json.loads(answers.readline())["result"] for _ in each]

        call("hello", [{"path": str(scratch.project)}])
        for _ in range(goals // _AT_ONCE):
            added = call("goals.add", [{"objective": "done long ago"}] * _AT_ONCE)
            done = call("goals.complete", [{"id": goal["id"]} for goal in added])
            require(all(goal["status"] == "complete" for goal in done), "the history is of finished goals")


def _turn(scratch: Scratch, finished: int) -> Callable[[float], list[float]]:
    home = scratch.folder / f"home-{finished}"
    peer = scratch.cleanup.enter_context(connect("worker", scratch.project, home=home))
    _fill(scratch, str(home / "roost.sock"), finished)

    def sample() -> float:
        peer.add_goal("the next one")
        seconds = timed(peer.next_goal)
        peer.complete_goal()
        return seconds

    return lambda seconds: repeat(sample, seconds / 3)


def run(size: Size, _: Peers) -> None:
    finished = _AT_ONCE if size is TINY else 100_000
    report.heading("Taking a goal", METHOD.format(finished))
    with scratch_home() as scratch:
        rounds = interleave(size, {FRESH: _turn(scratch, 0), OLD: _turn(scratch, finished)})
    samples = {label: flatten(turns) for label, turns in rounds.items()}
    report.table([{"": label, **report.times(seconds)} for label, seconds in samples.items()])
    report.compare({label: report.percentile(each, 50) for label, each in samples.items()}, OLD, FRESH, "time", 1.5)
