"""What a task costs, beside other runners and in a large team."""

import functools
import json
from collections.abc import Callable
from dataclasses import replace

from scratch import BIN, Scratch, require, scratch_home

from . import report
from .harness import TINY, Size, interleave, timed
from .others import Peers

ROOST, PARALLEL, XARGS = "roost team run", "GNU parallel --joblog", "xargs -P"
SMALL, LARGE = "small, with dependencies", "large, with dependencies"
METHOD = (
    "Tasks of `true` through a shell, 8 at once, as a whole command with the daemon already running. Roost makes every "
    "state durable, GNU parallel writes a job log that it does not sync, and xargs records nothing. In the teams with "
    "dependencies, each task comes after the 16th and the 17th before it."
)


def _team(scratch: Scratch, tasks: int, *, linked: bool) -> Callable[[], object]:
    file = scratch.project / f"team-{tasks}-{linked}.json"
    plan = [
        {"id": f"t{n}", "run": "true", "after": [f"t{n - back}" for back in (16, 17) if linked and n >= back]}
        for n in range(tasks)
    ]
    file.write_text(json.dumps({"tasks": plan}))

    def run() -> None:
        said = scratch.run(BIN / "roost", "team", "run", file, "--jobs", "8", "--json")
        require(json.loads(said)["counts"] == {"completed": tasks}, "every task completes")

    return run


def run(size: Size, peers: Peers) -> None:
    report.heading("Many short tasks", METHOD)
    tasks = 20 if size is TINY else 1000
    with scratch_home() as scratch:
        scratch.run(BIN / "roost", "daemon", "start")
        (scratch.project / "jobs").write_text("true\n" * tasks)
        commands = {
            ROOST: _team(scratch, tasks, linked=False),
            XARGS: functools.partial(scratch.run, "sh", "-c", "xargs -P 8 -n 1 sh -c < jobs"),
            SMALL: _team(scratch, tasks, linked=True),
        }
        if "parallel" in peers:
            commands[PARALLEL] = functools.partial(
                scratch.run, peers["parallel"], "-j8", "--joblog", "log", "-a", "jobs"
            )
        turns = {label: lambda _, command=command: timed(command) for label, command in commands.items()}
        seconds = interleave(replace(size, rounds=min(size.rounds, 3)), turns)
        seconds[LARGE] = [timed(_team(scratch, 10 * tasks, linked=True))]
    counts = dict.fromkeys(seconds, tasks) | {LARGE: 10 * tasks}
    each = {label: report.percentile(runs, 50) / counts[label] for label, runs in seconds.items()}
    report.table(
        [
            {"": label, "tasks": f"{counts[label]:,}", "ms a task": f"{each[label] * 1000:.2f}", "runs": str(len(runs))}
            for label, runs in seconds.items()
        ]
    )
    report.compare(each, ROOST, PARALLEL, "time", target=0.5)
    report.compare(each, ROOST, XARGS, "time")
    report.compare(each, LARGE, SMALL, "time", target=1.5)
