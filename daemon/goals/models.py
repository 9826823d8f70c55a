from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...storage import goals as stored
from ...storage.database import Database, Row
from ..lifecycle import Lifecycle
from ..table import Result
from ..values import Ids, iso, iso_or_none

IDS = Ids("goal", "`roost goals list --all` lists them.")

Status = Literal["queued", "active", "paused", "blocked", "complete", "cancelled"]
FINISHED = ("complete", "cancelled")
_OPEN: tuple[Status, ...] = ("queued", "active", "paused", "blocked")

LIFECYCLE = Lifecycle[Status](
    {
        "start": {"queued": "active"},
        "give up": {"active": "queued"},
        "pause": {"queued": "paused", "active": "paused", "blocked": "paused"},
        "block": {"active": "blocked"},
        "resume": {"paused": "queued", "blocked": "queued"},
        "complete": dict.fromkeys(_OPEN, "complete"),
        "cancel": dict.fromkeys(_OPEN, "cancelled"),
        "edit": {status: status for status in _OPEN},
        "move": {status: status for status in _OPEN},
    }
)


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError("it is blank")
    return text


Objective = Annotated[str, Field(min_length=1, max_length=256 * 1024), AfterValidator(_not_blank)]
After = Annotated[list[str], Field(max_length=1000, description="Goals that must be complete before it starts.")]


class Goal(Result):
    id: str
    objective: str
    status: Status
    owner: str | None
    after: list[str]
    waiting_for: Annotated[list[str], Field(description="Those of `after` that are not complete.")]
    reason: Annotated[str | None, Field(description="Why it is not running, where the status does not say.")]
    attempts: Annotated[int, Field(description="A worker's, since it was queued.")]
    output: Annotated[str | None, Field(description="The end of the last attempt's log.")]
    created_at: str
    finished_at: str | None
    next: Annotated["Goal | None", Field(description="From `goals.complete`: the goal that it started.")] = None


def view(db: Database, goal: Row) -> Goal:
    after = db.all(stored.AFTER, id=goal.id)
    unmet = [earlier for earlier in after if earlier.status != "complete"]
    reason = goal.stop_reason
    if goal.status == "queued" and unmet:
        reason = "waits for " + ", ".join(f"{IDS.show(earlier.id)} ({earlier.status})" for earlier in unmet)
    return Goal(
        id=IDS.show(goal.id),
        objective=goal.objective,
        status=goal.status,
        owner=goal.owner,
        after=[IDS.show(earlier.id) for earlier in after],
        waiting_for=[IDS.show(earlier.id) for earlier in unmet],
        reason=reason,
        attempts=goal.attempts,
        output=goal.output,
        created_at=iso(goal.created_at),
        finished_at=iso_or_none(goal.finished_at),
    )
