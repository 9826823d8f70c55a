"""Which tasks start, and what follows when one ends."""

from collections.abc import Hashable
from typing import Any

from ...storage import runs
from ...storage import teams as stored
from ...storage.database import Row
from ..call import Call
from ..goals import queue
from ..notices import board
from ..runs import hosts
from ..runs.limits import Limits, free_threads, limits_of
from ..runs.models import Command, in_shell, outcome
from ..transaction import Transaction
from .models import IDS, TASK_LIFECYCLE, TEAM_LIFECYCLE, counts


def team_limit(limits: Limits, jobs: int | None) -> int:
    return min(limits.lead, limits.machine, jobs or limits.lead)


def notice_about(team: Row) -> str:
    return f"team:{team.id}"


def change_team(tx: Transaction, team: Row, action: str, **columns: Any) -> Row:
    status = TEAM_LIFECYCLE.after(team.status, action, f"team {team.name}")
    finished_at = tx.now if status in ("completed", "failed", "cancelled") else None
    tx.db.update(stored.teams, team, status=status, finished_at=finished_at, **columns)
    if status == "cancelled":
        for task in tx.db.all(stored.WITH_STATUS, team_id=team.id, status="pending"):
            change_task(tx, team, task, "cancel")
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
    task = tx.db.update(stored.tasks, task, status=status, reason=reason, **columns)
    tx.emit(
        f"task_{status}",
        team.project,
        team=team.name,
        team_id=IDS.show(team.id),
        id=task.name,
        attempts=task.attempts,
        reason=reason,
    )


class TeamWork:
    def advance(self, call: Call, host: Row) -> tuple[Hashable, ...]:
        team = call.db.one(stored.BY_HOST, host_id=host.id)
        limits = limits_of(call.tx, host)
        threads = team_limit(limits, team.jobs)
        if threads != team.threads:
            call.db.update(stored.teams, team, threads=threads)
        running = len(call.db.all(runs.UNFINISHED, host_id=host.id))
        free = min(free_threads(call.db, host, limits), threads - running)
        for task in call.db.all(stored.READY, team_id=team.id, limit=max(free, 0)):
            run_id = hosts.start_run(call.tx, host, task.attempts + 1, task_id=task.id, check=task.verify)
            change_task(call.tx, team, task, "start", attempts=task.attempts + 1, run_id=run_id)
        return (hosts.THREADS,)

    def command(self, tx: Transaction, host: Row, run: Row) -> Command:
        task = tx.db.get(stored.tasks, run.task_id)
        env = {"ROOST_TEAM": tx.db.get(stored.teams, task.team_id).name, "ROOST_TASK_ID": task.name}
        return Command(argv=in_shell(task.command), env=env, timeout=task.timeout_seconds)

    def subject(self, tx: Transaction, run: Row) -> str:
        task = tx.db.get(stored.tasks, run.task_id)
        return f"task {task.name} of team {tx.db.get(stored.teams, task.team_id).name}"

    def run_ended(self, tx: Transaction, host: Row, run: Row) -> None:
        team, task = tx.db.one(stored.BY_HOST, host_id=host.id), tx.db.get(stored.tasks, run.task_id)
        if run.state == "succeeded":
            change_task(tx, team, task, "complete")
            tx.db.run(stored.SATISFY, id=task.id)
        elif run.state == "stopped":
            change_task(tx, team, task, "cancel")
        elif run.state == "interrupted":
            change_task(tx, team, task, "fail", outcome(run))
        elif task.failures < task.retries:
            change_task(tx, team, task, "retry", outcome(run), failures=task.failures + 1)
        else:
            change_task(tx, team, task, "fail", outcome(run))
            _skip_dependants(tx, team, task)
        if host.state == "working" and not _has(tx, team, "running", "pending"):
            hosts.end_host(tx, host)

    def host_ended(self, tx: Transaction, host: Row) -> None:
        team = tx.db.one(stored.BY_HOST, host_id=host.id)
        done = "fail" if _has(tx, team, "failed") else "complete"
        team = change_team(tx, team, {"done": done, "stopped": "confirm", "lost": "interrupt"}[host.state])
        if team.status in ("failed", "interrupted"):
            how = "failed" if team.status == "failed" else "lost its host and waits"
            tally = ", ".join(f"{number} {status}" for status, number in counts(tx, team).items())
            text = (
                f"Team {team.name} {how}: {tally}. `roost team status {team.name}` shows its tasks, "
                f"and `roost team resume {team.name}` runs those that did not complete."
            )
            board.post(tx, team.project_id, f"team_{team.status}", notice_about(team), text)


def _has(tx: Transaction, team: Row, *statuses: str) -> bool:
    return any(tx.db.one(stored.WITH_STATUS, team_id=team.id, status=status) for status in statuses)


def _skip_dependants(tx: Transaction, team: Row, failed: Row) -> None:
    for task in (reached := [failed]):
        for dependant in tx.db.all(stored.DEPENDANTS, id=task.id):
            if dependant.status == "pending":
                change_task(tx, team, dependant, "skip", f"{failed.name} failed")
                reached.append(dependant)


hosts.WORK["team"] = TeamWork()
