"""What is left to merge. Teams and goals each fill in a plan, which the merging command carries out with git."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from ...storage import teams
from ..core.table import Result
from ..core.transaction import Transaction
from ..runs.limits import check_seconds
from ..sessions.actor import Actor


class Unmerged(Result):
    """The commit of one completed task or goal."""

    name: Annotated[str, Field(description="The id of the task or the goal.")]
    run: str
    commit: str
    path: str
    branch: str
    in_use: Annotated[bool, Field(description="Whether a worker may still use the worktree.")]
    workspace: Annotated[str, Field(description="The checkout where the work was submitted.")]
    waits_for: Annotated[
        list[str], Field(description="The reopened goals whose unmerged work this work builds on.")
    ] = []


class MergePlan(Result):
    """All that the merging command needs: the commits in order, and the worktrees that it may then remove."""

    work: Annotated[
        list[Unmerged], Field(description="The work to merge. Each item comes after the work that it followed.")
    ]
    withdrawn: Annotated[
        list[Unmerged], Field(description="The earlier versions of reopened goals, which must never be merged.")
    ]
    merged_commits: list[str]
    kept: Annotated[list[str], Field(description="The other worktrees, which may still exist.")]
    idle: Annotated[
        dict[str, str], Field(description="The worktrees that no work will use again, with their branches.")
    ]
    spent_bases: Annotated[list[str], Field(description="The commits from which no more work will start.")]
    checks: dict[str, str | None]
    check_seconds: float
    copy_files: list[str]
    setup: str | None


def empty_plan(tx: Transaction, actor: Actor, bases: Iterable[str]) -> MergePlan:
    """A plan that has the actor's settings and no work yet. `bases` are the commits that the work started from."""
    settings = actor.settings()
    return MergePlan(
        work=[],
        withdrawn=[],
        merged_commits=[],
        kept=[],
        idle={},
        spent_bases=sorted(set(bases).difference(tx.db.values(teams.BASES_IN_USE))),
        checks=settings.checks,
        check_seconds=check_seconds(tx, actor.caller),
        copy_files=settings.worktrees.copy_files,
        setup=settings.worktrees.setup,
    )
