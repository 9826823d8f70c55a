"""The value of `ROOST_RUN`, which is `PROCESS/RUN/`: a host's process and the id of one of its runs.

Every process of a run inherits this marker, so the processes that a host left behind can be found by its start.
"""

from ...storage import runs as stored
from ...storage.database import Database
from ...storage.runs import HostRecord, RunRecord


def host_marker(host: HostRecord) -> str:
    """The prefix that the `ROOST_RUN` values of all a host's runs share, by which their processes are found."""
    return f"{host.process}/"


def run_marker(host: HostRecord, run: RunRecord) -> str:
    """The value of `ROOST_RUN` that every process of this run inherits."""
    return f"{host_marker(host)}{run.id}/"


def run_of(db: Database, marker: str | None) -> RunRecord | None:
    """The run that a value of `ROOST_RUN` names, or None if it is malformed or from another Roost home."""
    number = (marker or "").rstrip("/").rpartition("/")[2]
    if not (number.isascii() and number.isdigit() and len(number) < 19):
        return None
    run = db.get(stored.runs, int(number))
    return run if run and run_marker(db.require(stored.hosts, run.host_id), run) == marker else None
