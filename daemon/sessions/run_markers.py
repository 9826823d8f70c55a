"""The value of `ROOST_RUN`, which is `PROCESS/RUN/`: a host's process and the id of one of its runs.

Every process of a run inherits this marker, so the processes that a host left behind can be found by its start.
"""

from ...storage import runs as stored
from ...storage.database import Database
from ...storage.runs import HostRecord, RunRecord


def host_marker(host: HostRecord) -> str:
    """What the markers of all a host's runs start with."""
    return f"{host.process}/"


def run_marker(host: HostRecord, run: RunRecord) -> str:
    return f"{host_marker(host)}{run.id}/"


def run_of(db: Database, marker: str | None) -> RunRecord | None:
    """The run that a marker names, or None: the marker may come from a host of another Roost home."""
    number = (marker or "").rstrip("/").rpartition("/")[2]
    if not (number.isascii() and number.isdigit() and len(number) < 19):
        return None
    run = db.get(stored.runs, int(number))
    return run if run and run_marker(db.require(stored.hosts, run.host_id), run) == marker else None
