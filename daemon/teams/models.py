from typing import Annotated, Literal

from pydantic import Field

from ...storage import teams as stored
from ...storage.database import Row
from ...storage.events import LAST_SEQ
from ..core.lifecycle import Lifecycle
from ..core.table import Result
from ..core.transaction import Transaction
from ..core.values import Ids, iso, iso_or_none
from ..runs import logs

IDS = Ids("team", "`roost team` lists them.")

TeamStatus = Literal["running", "cancelling", "completed", "failed", "cancelled", "interrupted"]
TEAM_LIFECYCLE = Lifecycle[TeamStatus](
    {
        "complete": {"running": "completed"},
        "fail": {"running": "failed"},
        "interrupt": {"running": "interrupted"},
        "cancel": {"running": "cancelling", "interrupted": "cancelled"},
        "confirm": {"cancelling": "cancelled", "running": "cancelled"},
        "resume": {"completed": "running", "failed": "running", "cancelled": "running", "interrupted": "running"},
    }
)

TaskStatus = Literal["pending", "running", "completed", "failed", "skipped", "cancelled"]
TASK_LIFECYCLE = Lifecycle[TaskStatus](
    {
        "start": {"pending": "running"},
        "complete": {"running": "completed"},
        "fail": {"running": "failed"},
        "refuse": {"pending": "failed"},
        "skip": {"pending": "skipped"},
        "cancel": {"pending": "cancelled", "running": "cancelled"},
        "retry": {"running": "pending", "failed": "pending", "skipped": "pending", "cancelled": "pending"},
    }
)


class Task(Result):
    id: str
    status: TaskStatus
    command: Annotated[str, Field(description="Its shell line, or with a runner its prompt.")]
    runner: str | None
    after: list[str]
    peer: Annotated[str | None, Field(description="Its name for messages, while it runs.")]
    diffstat: Annotated[str | None, Field(description="With worktrees.")]
    notes: Annotated[list[str], Field(description="With worktrees: what its commit lacks, and where that is kept.")]
    merged: bool
    attempts: int
    exit_code: int | None
    reason: Annotated[str | None, Field(description="Why it did not complete.")]
    output: Annotated[str, Field(description="The end of the last attempt's log.")]
    started_at: str | None
    ended_at: str | None


class TeamSummary(Result):
    id: Annotated[str, Field(description="Unlike the name, never given to another team.")]
    name: str
    status: TeamStatus
    lead: str
    directory: str
    open: Annotated[bool, Field(description="It waits for more tasks until it is shut down.")]
    unapproved: Annotated[bool, Field(description="A model gave its commands, and the person has not decided.")]
    runners: Annotated[list[str], Field(description="Those that its tasks use.")]
    problem: Annotated[str | None, Field(description="Why one of its runners could not work.")]
    threads: Annotated[int, Field(description="How many of its tasks may run at once.")]
    counts: Annotated[dict[str, int], Field(description="Its tasks, by status.")]
    seq: Annotated[int, Field(description="Events after this one tell what changes next.")]
    created_at: str
    finished_at: str | None


class Team(TeamSummary):
    tasks: list[Task]


def counts(tx: Transaction, team: Row) -> dict[str, int]:
    return dict(tx.db.all(stored.COUNTS, team_id=team.id))


def summary(tx: Transaction, team: Row) -> TeamSummary:
    return TeamSummary(
        id=IDS.show(team.id),
        name=team.name,
        status=team.status,
        lead=team.lead,
        directory=team.directory,
        open=bool(team.open),
        unapproved=bool(team.unapproved) and team.status == "running",
        runners=tx.db.values(stored.RUNNERS, team_id=team.id),
        problem=team.problem,
        threads=team.threads,
        counts=counts(tx, team),
        seq=tx.db.value(LAST_SEQ),
        created_at=iso(team.created_at),
        finished_at=iso_or_none(team.finished_at),
    )


def view(tx: Transaction, team: Row) -> Team:
    tasks = [task_view(tx, task) for task in tx.db.all(stored.TASKS, team_id=team.id)]
    return Team(**dict(summary(tx, team)), tasks=tasks)


def task_view(tx: Transaction, task: Row) -> Task:
    return Task(
        id=task.name,
        status=task.status,
        command=task.command,
        runner=task.runner,
        after=task.after.split(" ") if task.after else [],
        peer=task.peer if task.status == "running" else None,
        diffstat=task.diffstat,
        notes=task.notes,
        merged=bool(task.merged),
        attempts=task.attempts,
        exit_code=task.exit_code,
        reason=task.reason,
        output=logs.tail(tx.engine.home, task.run_id) if task.status == "running" else task.output or "",
        started_at=iso_or_none(task.started_at),
        ended_at=iso_or_none(task.ended_at),
    )
