"""What a command costs when it has to start the daemon."""

import sys

from scratch import BIN, scratch_home

from . import report
from .harness import Size, interleave, timed
from .others import Peers

OURS, BASELINE = "first command", "importing the libraries"
_IMPORTS = "import os, psutil, pynng, sqlalchemy.dialects.sqlite, trio; from pydantic import BaseModel; os._exit(0)"
METHOD = (
    "`roost peers list` from start to exit, in a home that has a database and no daemon. The baseline is a process "
    "that imports trio, pynng, SQLAlchemy, pydantic and psutil, and exits without tearing the interpreter down. "
    "Alembic is left out of it, since the daemon loads that only to migrate."
)


def run(size: Size, _: Peers) -> None:
    report.heading("The first command", METHOD)
    with scratch_home() as scratch:

        def first(_: float) -> float:
            scratch.run(BIN / "roost", "daemon", "stop")
            return timed(scratch.run, BIN / "roost", "peers", "list")

        samples = interleave(
            size, {OURS: first, BASELINE: lambda _: timed(scratch.run, sys.executable, "-c", _IMPORTS)}
        )
    report.compare(report.medians(samples), OURS, BASELINE, "time", target=1.5)
