"""Looking at goals."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import NO_CHANGES
from ...storage import goals as stored
from ...storage import runs
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Seconds, method
from ..core.values import iso
from ..runs import models as run_models
from ..runs import worktrees
from ..runs.models import Run
from ..sessions.actor import Actor
from . import naming
from .models import STOPPED, Goal, GoalEvent, NameGoal, view

_DAY = 24 * 3600


class ListGoals(Params):
    all: Annotated[bool, Field(description="Finished ones too.")] = False


class Since(Params):
    since: Annotated[Seconds, Field(description="Seconds ago.")] = _DAY


@method("goals.list", "reads", in_client=True)
def goals(call: Call, params: ListGoals) -> list[Goal]:
    """This project's goals, in queue order."""
    found = call.db.all(stored.EVERY if params.all else stored.OPEN, project_id=call.caller.project_id)
    return [view(call.db, goal) for goal in found]


@method("goals.show", "repeatable", in_client=True)
def goal(call: Call, params: NameGoal) -> Goal:
    """One goal, with its history and why it is not running."""
    found = naming.named(call, params.id, ("active",) if params.id or _has_active(call) else ("active", *STOPPED))
    shown = _with_aside(call, found)
    shown.reason = shown.reason or plain_reason(call, found)
    shown.history = [
        GoalEvent(at=iso(past.at), event=past.event, owner=past.owner, detail=past.detail)
        for past in call.db.each(stored.HISTORY, id=found.id)
    ]
    return shown


def _with_aside(call: Call, goal: Row) -> Goal:
    shown, run = view(call.db, goal), call.db.one(stored.LAST_CHANGES, id=goal.id)
    if run and not run.commit and run.diffstat != NO_CHANGES:
        shown.aside = run.aside or worktrees.aside(call.tx, shown.id)
    shown.notes = run.notes if run else []
    return shown


def _has_active(call: Call) -> bool:
    return bool(call.db.one(stored.ACTIVE_OF, peer_id=Actor.of(call).peer().id))


def plain_reason(call: Call, goal: Row) -> str | None:
    if goal.status != "queued":
        return "its owner paused it" if goal.status == "paused" else None
    if not (workers := call.db.all(runs.LIVE_WORKERS, project_id=goal.project_id)):
        return "no worker is running; `roost goals work` starts one"
    if all(host.unapproved for host in workers):
        return "the worker's command waits for approval, in `roost notices`"
    return "the workers are busy with goals ahead of it, or wait for a thread"


@method("goals.runs", "repeatable", in_client=True)
def goal_runs(call: Call, params: NameGoal) -> list[Run]:
    """The attempts that workers have made at a goal, oldest first."""
    return [run_models.view(run) for run in call.db.all(runs.OF_GOAL, id=naming.named(call, params.id).id)]


@method("goals.report", "reads", in_client=True)
def goal_report(call: Call, params: Since) -> list[Goal]:
    """The goals that finished lately, in that order, and then those that are stopped."""
    here = {"project_id": call.caller.project_id}
    finished = call.db.all(stored.FINISHED_SINCE, since=call.tx.now - params.since, **here)
    stopped = [goal for status in STOPPED for goal in call.db.all(stored.WITH_STATUS, status=status, **here)]
    return [_with_aside(call, goal) for goal in finished + stopped]


@method("goals.tally", "reads")
def tally(call: Call, params: Since) -> dict[str, int]:
    """How many goals finished lately, by status."""
    since = call.tx.now - params.since
    return dict(call.db.all(stored.COUNT_FINISHED_SINCE, project_id=call.caller.project_id, since=since))
