"""Following a request."""

import itertools
import json
from typing import Annotated, Any

from pydantic import Field

from ...storage import conversations as stored
from ...storage import runs
from ..core.call import Call
from ..core.table import Result, Wait, method
from ..notices import board
from ..runs import hosts
from ..runs.models import IDS
from .models import Conclusion, NameRun, outcome

_PAGE_BYTES = 1 << 20


class Follow(NameRun):
    offset: Annotated[int, Field(ge=0, lt=2**62)] = 0
    notice: Annotated[str | None, Field(description="The last `permission` event's.")] = None
    wait: Wait = 0


class Happenings(Result):
    events: list[dict[str, Any]]
    offset: int
    outcome: Annotated[Conclusion | None, Field(description="Once the run has ended, and no event is left.")]


def _page(path: str, offset: int) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            file.seek(offset)
            # A line that is still being written comes in two pieces, and the second looks whole.
            return list(itertools.takewhile(lambda line: line.endswith(b"\n"), file.readlines(_PAGE_BYTES)))
    except FileNotFoundError:
        return []


@method("conversations.events", "reads")
def events(call: Call, params: Follow) -> Happenings:
    """What a request and its sub-agents do. The host writes that to a file, so streaming costs no commit."""
    run = call.db.get(runs.runs, IDS.read(params.run))
    if not (run and call.db.get(stored.loops, run.id)):
        raise IDS.unknown(params.run)
    lines = _page(call.tx.engine.home.run_events(IDS.show(run.id)), params.offset)
    found = [json.loads(line) for line in lines]
    for notice in board.open_after(call.tx, call.caller.project_id, params.notice):
        if IDS.show(run.id) in (notice.run, *notice.leads):
            found.append({"type": "permission", "notice": notice.id, **notice.model_dump(include={"text", "action"})})
    if not found and run.ended_at is None:
        call.wait_for(hosts.output(run.id), board.POSTED)
    ended = outcome(call.db, run) if run.ended_at is not None and not found else None
    return Happenings(events=found, offset=params.offset + sum(map(len, lines)), outcome=ended)
