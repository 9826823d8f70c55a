"""What a send costs as a whole process."""

import functools
import sys
from collections.abc import Callable

from scratch import scratch_home

from . import report
from .harness import Size, flatten, interleave, repeat, timed
from .messengers import Hcom, RoostShell, new_text, set_up
from .others import Peers

BASELINE = 'python -c "import click"'
METHOD = (
    "From starting the command until it has exited, with the daemon already running and nobody reading. The baseline "
    "is an ordinary Python process, which tears its interpreter down at the end; `roost` exits without doing so."
)


def _turn(command: Callable[[], object], seconds: float) -> list[float]:
    return repeat(lambda: timed(command), seconds)


def run(size: Size, peers: Peers) -> None:
    report.heading("`roost peers send` as a whole process", METHOD)
    with scratch_home() as scratch:
        commands, starts = {}, {BASELINE: "each run (Python)"}
        for each in set_up(scratch, peers, RoostShell, Hcom):
            commands[each.label] = functools.partial(each.sender("sender"), each.mailbox("receiver"), new_text())
            starts[each.label] = each.process_start
        commands[BASELINE] = functools.partial(scratch.run, sys.executable, "-c", "import click")
        rounds = interleave(size, {label: functools.partial(_turn, command) for label, command in commands.items()})
    samples = {label: flatten(turns) for label, turns in rounds.items()}
    report.table([{"": label, **report.times(samples[label]), "process start": starts[label]} for label in samples])
    medians = {label: report.percentile(seconds, 50) for label, seconds in samples.items()}
    report.compare(medians, RoostShell.label, BASELINE, "time", target=1.3)
    report.compare(medians, RoostShell.label, Hcom.label, "time")
