"""What is left to merge."""

from typing import Annotated

from pydantic import Field

from ...storage import goals, teams
from ..call import Call
from ..goals import models as goal_models
from ..goals.attempts import worktree_of
from ..table import Params, Result, method
from ..teams import models as team_models
from ..teams.naming import NameTeam, find
from . import worktrees
from .limits import check_seconds
from .models import IDS


class Unmerged(Result):
    name: Annotated[str, Field(description="A task's id, or a goal's.")]
    run: str
    commit: str
    path: str
    branch: str
    in_use: Annotated[bool, Field(description="A worker may still use the worktree.")]


class MergePlan(Result):
    work: Annotated[list[Unmerged], Field(description="Each comes after the work that it followed.")]
    kept: Annotated[list[str], Field(description="The other worktrees, which may still exist.")]
    idle: Annotated[dict[str, str], Field(description="The worktrees whose worker has ended, with their branches.")]
    checks: dict[str, str | None]
    check_seconds: float
    copy_files: list[str]
    setup: str | None


def _plan(call: Call, work: list[Unmerged], kept: list[str], idle: dict[str, str]) -> MergePlan:
    settings, seconds = call.settings, check_seconds(call.tx, call.caller)
    return MergePlan(
        work=work, kept=kept, idle=idle, checks=settings.checks, check_seconds=seconds, **dict(settings.worktrees)
    )


@method("teams.unmerged", "reads")
def of_team(call: Call, params: NameTeam) -> MergePlan:
    """The commits of a team's completed tasks that are not merged yet."""
    team, work, kept = find(call, params), [], []
    # A task starts only after those that it follows have ended, so the order of runs respects every link.
    for task in (
        sorted(call.db.all(teams.TASKS, team_id=team.id), key=lambda task: task.run_id or 0) if team.base else ()
    ):
        path, branch = worktrees.place(call.tx, team_models.IDS.show(team.id), task.name)
        if task.commit and not task.merged:
            work.append(
                Unmerged(
                    name=task.name,
                    run=IDS.show(task.run_id),
                    commit=task.commit,
                    path=path,
                    branch=branch,
                    in_use=False,
                )
            )
        elif task.run_id:
            kept.append(path)
    return _plan(call, work, kept, {})


@method("goals.unmerged", "reads")
def of_goals(call: Call, _: Params) -> MergePlan:
    """The commits of this project's completed goals that are not merged yet."""
    work = []
    for run in call.db.all(goals.UNMERGED, project_id=call.caller.project_id):
        path, branch = worktree_of(call.tx, run.host_id)
        name, in_use = goal_models.IDS.show(run.goal_id), run.host_ended_at is None
        work.append(
            Unmerged(name=name, run=IDS.show(run.id), commit=run.commit, path=path, branch=branch, in_use=in_use)
        )
    workers = [host for host in call.db.all(goals.WORKERS_WITH_WORKTREES) if host.project_id == call.caller.project_id]
    kept = {worktree_of(call.tx, host.id)[0] for host in workers} - {each.path for each in work}
    return _plan(call, work, sorted(kept), dict(worktree_of(call.tx, host.id) for host in workers if host.ended_at))
