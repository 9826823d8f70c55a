"""Making tasks, and making them pending again."""

from collections.abc import Mapping
from typing import Any

from ...peers.protocol import RoostError
from ...storage import teams as stored
from ...storage.database import Row
from ..agent import definitions
from ..core.call import Call
from ..runs import launching
from ..sessions.actor import Actor
from . import changes, plan

STOPPED = ("failed", "skipped", "cancelled")


def task_row(call: Call, host: Row, team_id: int, task: plan.TaskPlan) -> dict[str, Any]:
    return {
        "team_id": team_id,
        "name": task.id,
        "status": "pending",
        "command": task.run or task.prompt,
        "runner": task.prompt and launching.runner_for(call.tx, host, task.runner),
        "agent": task.agent and definitions.find(call.tx, host, task.agent).name,
        "verify": task.verify and (launching.configured_check(Actor.of(call), task.verify) or task.verify),
        "resources": task.resources,
        "unmet": len(set(task.after)),
        "attempts": 0,
        "failures": 0,
        "retries": task.retries,
        "timeout_seconds": task.timeout,
    }


def lines_of(call: Call, *rows: Mapping[str, Any]) -> list[str]:
    """The shell lines of these tasks, but for the checks that the person configured."""
    checks = Actor.of(call).given_settings().checks.values()
    commands = [row["command"] for row in rows if not row["runner"]]
    return [*commands, *(row["verify"] for row in rows if row["verify"] and row["verify"] not in checks)]


def retry(call: Call, team: Row, task: Row) -> None:
    """Make a task pending again, and those that were skipped for it alone."""
    if is_unapproved(call, task):
        raise RoostError("NOT_ALLOWED", f"A model proposed {task.name}, and it was never approved. Add it anew.")
    stopped = _stopped_before(call, task)
    if task.status == "running" or stopped:
        cause = "it is running" if task.status == "running" else f"it comes after {stopped}, which did not complete"
        raise RoostError("INVALID_STATE", f"Cannot retry {task.name}: {cause}.")
    changes.change_task(call.tx, team, task, "retry", failures=0)
    for each in (reached := [task]):
        for dependant in call.db.all(stored.DEPENDANTS, id=each.id):
            if dependant.status == "skipped" and not (
                _stopped_before(call, dependant) or is_unapproved(call, dependant)
            ):
                changes.change_task(call.tx, team, dependant, "retry", failures=0)
                reached.append(dependant)


def is_unapproved(call: Call, task: Row) -> bool:
    """A model's task waits for the person as for one more task that it follows."""
    return task.unmet > sum(each.status != "completed" for each in call.db.all(stored.FOLLOWED, id=task.id))


def _stopped_before(call: Call, task: Row) -> str | None:
    return next((each.name for each in call.db.all(stored.FOLLOWED, id=task.id) if each.status in STOPPED), None)
