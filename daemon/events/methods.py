"""Events."""

from typing import Annotated, Any

from pydantic import Field

from ...storage import events as stored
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
    last = call.db.value(stored.LAST_SEQ)
    wanted = {"project": None if params.machine else call.caller.project, "limit": params.limit}
    gone = 0
    if params.after is None:
        rows, cursor = call.db.all(stored.LAST, after=last - _MAX_SCANNED, end=last, **wanted)[::-1], last
    else:
        gone = (call.db.value(stored.NEXT_SEQ, after=params.after) or params.after + 1) - params.after - 1
        end = min(last, params.after + gone + _MAX_SCANNED)
        rows = call.db.all(stored.FIRST, after=params.after, end=end, **wanted)
        cursor = rows[-1].seq if len(rows) == params.limit else max(end, params.after)
    if not rows and cursor >= last:
        call.wait_for(EVENTS)
    found = [Event(seq=row.seq, type=row.type, at=iso(row.at), project=row.project, data=row.data) for row in rows]
    return EventPage(events=found, cursor=cursor, more=cursor < last, pruned=gone > 0)
