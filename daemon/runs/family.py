"""A sub-agent is a further run in its lead's host."""

from ...storage import runs as stored
from ...storage.database import Database, Row


def top(db: Database, run: Row) -> Row:
    """The run that the host was ordered to execute: a task's, a goal's or a request's."""
    return top(db, db.get(stored.runs, run.parent_id)) if run.parent_id else run


def chain(db: Database, run_id: int | None) -> list[Row]:
    """A run, then the one that delegated to it or submitted its work, and so on."""
    found = []
    while run_id:
        found.append(run := db.get(stored.runs, run_id))
        run_id = run.parent_id or db.get(stored.hosts, run.host_id).parent_run_id
    return found
