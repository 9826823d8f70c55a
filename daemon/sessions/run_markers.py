"""The value of `ROOST_RUN`, `PROCESS/RUN/`: a host and one of its runs. Processes are found by its start."""

from ...storage import runs as stored
from ...storage.database import Database, Row


def host_marker(host: Row) -> str:
    """What the markers of all a host's runs start with."""
    return f"{host.process}/"


def run_marker(host: Row, run: Row) -> str:
    return f"{host_marker(host)}{run.id}/"


def run_of(db: Database, marker: str | None) -> tuple[Row, Row]:
    """The run and its host, or neither: the marker may come from a host of another home."""
    number = (marker or "").rstrip("/").rpartition("/")[2]
    run = db.get(stored.runs, int(number)) if number.isascii() and number.isdigit() and len(number) < 19 else None
    host = run and db.one(stored.HOST_BY_ID, id=run.host_id)
    return (run, host) if run and run_marker(host, run) == marker else (None, None)
