import math
import time
from typing import Annotated, Literal

from pydantic import AfterValidator, AliasGenerator, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

from ...peers.protocol.durations import span
from ...storage import goals as stored
from ...storage.database import Database, Row
from ..core.lifecycle import Lifecycle
from ..core.table import Params, Result
from ..core.values import Ids, iso, iso_or_none
from ..runs.models import executable
from ..text.explain import quoted

IDS = Ids("goal", "`roost goals list --all` lists them.")

Status = Literal["queued", "active", "paused", "blocked", "waiting", "budget_limited", "complete", "cancelled"]
FINISHED: tuple[Status, ...] = ("budget_limited", "complete", "cancelled")
STOPPED: tuple[Status, ...] = ("paused", "blocked", "waiting")
_OPEN: tuple[Status, ...] = ("queued", "active", *STOPPED)

LIFECYCLE = Lifecycle[Status](
    {
        "start": {"queued": "active"},
        "give up": {"active": "queued"},
        "pause": dict.fromkeys(("queued", "active", "blocked", "waiting"), "paused"),
        "block": dict.fromkeys(_OPEN, "blocked"),
        "defer": dict.fromkeys(_OPEN, "waiting"),
        "resume": dict.fromkeys((*STOPPED, *FINISHED), "queued"),
        "recover": dict.fromkeys((*STOPPED, "budget_limited"), "paused"),
        "exhaust": dict.fromkeys(_OPEN, "budget_limited"),
        "complete": dict.fromkeys(_OPEN, "complete"),
        "cancel": dict.fromkeys((*_OPEN, "budget_limited"), "cancelled"),
        "edit": {status: status for status in (*_OPEN, "budget_limited")},
        "checkpoint": {status: status for status in _OPEN},
        "move": {status: status for status in _OPEN},
    }
)


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError("it is blank")
    return text


def _distinct(criteria: list[str]) -> list[str]:
    if twice := [each for each in criteria if criteria.count(each) > 1]:
        raise ValueError(f"{quoted(twice[0])} is given twice")
    return criteria


Objective = Annotated[str, Field(min_length=1, max_length=256 * 1024), AfterValidator(_not_blank)]
After = Annotated[list[str], Field(max_length=1000, description="Goals that must be complete before it starts.")]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
Criteria = Annotated[list[Words], Field(max_length=20), AfterValidator(_distinct)]
CheckLine = Annotated[str, AfterValidator(executable)]


class Typed(Params):
    """Parameters that people and models write as JSON, in snake_case or camelCase."""

    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=to_camel), validate_by_name=True, loc_by_alias=False
    )


class NameGoal(Typed):
    id: Annotated[str | None, Field(description="Without it, the acting peer's own.")] = None


class Checkpoint(Typed):
    summary: Words
    next_step: Words | None = None
    artifacts: Annotated[list[Words], Field(max_length=20)] = []


class Proof(Typed):
    criterion: Words
    status: str
    evidence: Words


class Evidence(Typed):
    summary: Words
    checks: Annotated[list[Proof], Field(max_length=100)] = []


class GoalReceipt(Result):
    kind: Annotated[
        Literal["reported", "verified"], Field(description="`verified` only if Roost itself ran the goal's check.")
    ]
    summary: str | None = None
    checks: list[Proof] = []
    verify: str | None = None


class GoalEvent(Result):
    at: str
    event: str
    owner: str | None
    detail: str | None


class Goal(Result):
    id: str
    objective: str
    status: Status
    owner: str | None
    after: list[str]
    waiting_for: Annotated[list[str], Field(description="Those of `after` that are not complete.")]
    reason: Annotated[str | None, Field(description="Why it is not running. `goals.show` always says.")]
    criteria: list[str]
    verify: str | None
    token_budget: int | None
    time_budget: float | None
    tokens_used: Annotated[int | None, Field(description="Null if none was reported.")]
    cost_usd: float | None
    active_seconds: float
    stop_reason: str | None
    resume_when: str | None
    resume_at: str | None
    checkpoint: Checkpoint | None
    receipt: GoalReceipt | None
    attempts: Annotated[int, Field(description="A worker's, since it was queued.")]
    output: Annotated[str | None, Field(description="The end of the last attempt's log.")]
    diffstat: Annotated[str | None, Field(description="If it was completed in a worktree.")]
    created_at: str
    finished_at: str | None
    aside: Annotated[
        str | None, Field(description="From `goals.show` and `goals.report`: the branch of changes not accepted.")
    ] = None
    notes: Annotated[
        list[str], Field(description="From the same two: what its commit lacks, and where that is kept.")
    ] = []
    history: Annotated[list[GoalEvent], Field(description="From `goals.show`.")] = []
    next: Annotated["Goal | None", Field(description="From `goals.complete`: the goal that it started.")] = None


def active_seconds(goal: Row) -> float:
    return (goal.active_seconds or 0) + (max(0, time.monotonic() - goal.active_since) if goal.active_since else 0)


def exhaustion(goal: Row) -> str | None:
    if goal.token_budget and (goal.tokens_used or 0) >= goal.token_budget:
        return f"it has used {goal.tokens_used:,} of its {goal.token_budget:,} tokens"
    if goal.time_budget and active_seconds(goal) >= goal.time_budget:
        return f"it has used its {span(math.ceil(goal.time_budget))} of active time"
    return None


def view(db: Database, goal: Row) -> Goal:
    after = db.all(stored.AFTER, id=goal.id)
    unmet = [earlier for earlier in after if earlier.status != "complete"]
    reason = goal.stop_reason
    if goal.status == "queued" and unmet:
        reason = "waits for " + ", ".join(f"{IDS.show(earlier.id)} ({earlier.status})" for earlier in unmet)
    elif goal.status == "queued" and goal.proposed_verify:
        reason = "its check waits for approval, in `roost notices`"
    elif goal.consent == "asked":
        reason = f"{goal.author}, a model, wrote it, so a worker with --allow waits for approval, in `roost notices`"
    return Goal(
        id=IDS.show(goal.id),
        objective=goal.objective,
        status=goal.status,
        owner=goal.owner,
        after=[IDS.show(earlier.id) for earlier in after],
        waiting_for=[IDS.show(earlier.id) for earlier in unmet],
        reason=reason,
        criteria=goal.criteria,
        verify=goal.verify,
        token_budget=goal.token_budget,
        time_budget=goal.time_budget,
        tokens_used=goal.tokens_used,
        cost_usd=goal.cost_usd,
        active_seconds=round(active_seconds(goal), 3),
        stop_reason=goal.stop_reason,
        resume_when=goal.resume_when,
        resume_at=iso_or_none(goal.resume_at),
        checkpoint=goal.checkpoint and Checkpoint.model_validate(goal.checkpoint),
        receipt=goal.receipt and GoalReceipt.model_validate(goal.receipt),
        attempts=goal.attempts,
        output=goal.output,
        diffstat=goal.receipt and (run := db.one(stored.COMMIT_OF, id=goal.id)) and run.diffstat,
        created_at=iso(goal.created_at),
        finished_at=iso_or_none(goal.finished_at),
    )
