"""Events."""

from typing import Annotated, Any

from pydantic import Field

from ...storage import events as stored
from ...storage.database import Database
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..core.transaction import EVENTS
from ..core.values import iso

_MAX_SCANNED = 100_000


class Event(Result):
    seq: int
    type: str
    at: str
    project: str | None
    data: dict[str, Any]


class EventPage(Result):
    events: list[Event]
    cursor: Annotated[int, Field(description="The `after` of the next page.")]
    more: bool
    pruned: Annotated[bool, Field(description="Whether the events just past `after` were pruned, or lost in a repair.")]


class ListEvents(Params):
    after: Annotated[
        int | None,
        Field(ge=0, lt=2**62, description="A `seq`. Without it, the latest among the machine's last 100,000."),
    ] = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 1000
    machine: Annotated[bool, Field(description="Those of every project.")] = False
    wait: Wait = 0


@method("events.list", "reads", in_client=True)
def event_page(call: Call, params: ListEvents) -> EventPage:
    """A page of the event log, oldest first."""
    page = _read_page(call.db, None if params.machine else call.caller.project, params.after, params.limit)
    if not page.events and not page.more:
        call.wait_for(EVENTS)
    return page


def _read_page(db: Database, project: str | None, after: int | None, limit: int) -> EventPage:
    """A project's events, or with None the whole machine's, after the `seq` in `after`, or else the latest.

    One page scans a bounded part of the log, so it may be empty although there is more.
    """
    last, pruned = db.value(stored.LAST_SEQ), 0
    if after is None:
        rows = db.all(stored.LAST, after=last - _MAX_SCANNED, end=last, project=project, limit=limit)
        rows.reverse()
        cursor = last
    else:
        next_seq = db.value(stored.NEXT_SEQ, after=after)
        pruned = next_seq - after - 1 if next_seq else 0
        end = min(last, after + pruned + _MAX_SCANNED)
        rows = db.all(stored.FIRST, after=after, end=end, project=project, limit=limit)
        cursor = rows[-1].seq if len(rows) == limit else max(end, after)
    found = [Event(seq=row.seq, type=row.type, at=iso(row.at), project=row.project, data=row.data) for row in rows]
    return EventPage(events=found, cursor=cursor, more=cursor < last, pruned=pruned > 0)
