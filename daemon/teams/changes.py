"""Changes to a team and its tasks. None goes without its event and its consequences."""

from typing import Any

from ...storage import runs
from ...storage import teams as stored
from ...storage.database import Row
from ..core.transaction import Transaction
from ..goals import queue
from ..notices import board
from ..runs import hosts
from . import task_grants
from .models import IDS, TASK_LIFECYCLE, TEAM_LIFECYCLE


def notice_about(team: Row) -> str:
    return f"team:{team.id}"


def change_team(tx: Transaction, team: Row, action: str, **columns: Any) -> Row:
    status = TEAM_LIFECYCLE.after(team.status, action, f"team {team.name}")
    finished_at = tx.now if status in ("completed", "failed", "cancelled") else None
    tx.db.update(stored.teams, team, status=status, finished_at=finished_at, **columns)
    if status == "cancelled":
        cancel_pending(tx, team)
    board.withdraw(tx, notice_about(team))
    if finished_at:
        queue.cause_has_come(tx, f"team:{team.id}")
    return announce(tx, team.id)


def announce(tx: Transaction, team_id: int) -> Row:
    team = tx.db.one(stored.BY_ID, id=team_id)
    tx.emit(f"team_{team.status}", team.project, team=team.name, team_id=IDS.show(team.id), lead=team.lead)
    return team


def change_task(tx: Transaction, team: Row, task: Row, action: str, reason: str | None = None, **columns: Any) -> None:
    status = TASK_LIFECYCLE.after(task.status, action, f"task {task.name}")
    task = tx.db.update(stored.tasks, task, status=status, reason=reason, request_id=None, **columns)
    if action in ("cancel", "skip"):
        board.withdraw(tx, f"task:{task.id}")
    tx.emit(
        f"task_{status}",
        team.project,
        team=team.name,
        team_id=IDS.show(team.id),
        id=task.name,
        attempts=task.attempts,
        reason=reason,
    )


def cancel_pending(tx: Transaction, team: Row, reason: str | None = None) -> None:
    for task in tx.db.all(stored.WITH_STATUS, team_id=team.id, status="pending"):
        change_task(tx, team, task, "cancel", reason)


def cancel_task(tx: Transaction, team: Row, task: Row, reason: str) -> None:
    TASK_LIFECYCLE.after(task.status, "cancel", f"task {task.name}")
    host = tx.db.one(runs.HOST_BY_ID, id=team.host_id)
    if task.status == "running":
        tx.db.update(stored.tasks, task, reason=reason)
        hosts.stop_run(tx, tx.db.get(runs.runs, task.run_id), team.project)
        return
    change_task(tx, team, task, "cancel", reason)
    task_grants.give_up(tx, host, task.id)
    skip_dependants(tx, team, task, "was cancelled")
    end_if_idle(tx, host, team)


def idleness(team_id: int) -> tuple[str, int]:
    """Woken when an open team has nothing left to run."""
    return ("idle", team_id)


def is_idle(tx: Transaction, team: Row) -> bool:
    return not has(tx, team, "running", "pending")


def end_if_idle(tx: Transaction, host: Row, team: Row) -> None:
    if host.state == "working" and is_idle(tx, team):
        tx.wake(idleness(team.id))
        if not team.open:
            hosts.end_host(tx, host)


def has(tx: Transaction, team: Row, *statuses: str) -> bool:
    return any(tx.db.one(stored.WITH_STATUS, team_id=team.id, status=status) for status in statuses)


def skip_dependants(tx: Transaction, team: Row, cause: Row, how: str) -> None:
    for task in (reached := [cause]):
        for dependant in tx.db.all(stored.DEPENDANTS, id=task.id):
            if dependant.status == "pending":
                change_task(tx, team, dependant, "skip", f"{cause.name} {how}")
                reached.append(dependant)
