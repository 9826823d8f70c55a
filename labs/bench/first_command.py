"""What a command costs when it has to start the daemon."""

import sys
from functools import partial

from scratch import BIN, Scratch, scratch_home

from . import report
from .harness import Size, interleave, timed
from .others import Peers

OURS = "first command"
_USUAL = "import os, psutil, pynng, sqlalchemy.dialects.sqlite, trio; from pydantic import BaseModel"
BASELINES = {"importing its libraries": f"{_USUAL}; import alembic", "the least import": f"{_USUAL}; os._exit(0)"}
METHOD = (
    "`roost peers list` from start to exit, in a home that has a database and no daemon. One baseline is an ordinary "
    "process that imports trio, pynng, SQLAlchemy, Alembic, pydantic and psutil. The stricter one leaves out Alembic, "
    "which the daemon loads only to migrate, and exits without tearing the interpreter down."
)


def _import(scratch: Scratch, code: str, _: float) -> float:
    return timed(scratch.run, sys.executable, "-c", code)


def _first(scratch: Scratch, _: float) -> float:
    scratch.run(BIN / "roost", "daemon", "stop")
    return timed(scratch.run, BIN / "roost", "peers", "list")


def run(size: Size, _: Peers) -> None:
    report.heading("The first command", METHOD)
    with scratch_home() as scratch:
        turns = {label: partial(_import, scratch, code) for label, code in BASELINES.items()}
        medians = report.medians(interleave(size, {OURS: partial(_first, scratch), **turns}))
    for label in BASELINES:
        report.compare(medians, OURS, label, "time", target=1.5)
