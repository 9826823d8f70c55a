"""What is left to merge."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from ...storage import goals, teams
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, method
from ..goals import models as goal_models
from ..goals.attempts import worktree_of
from ..sessions.actor import Actor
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
    workspace: Annotated[str, Field(description="The checkout where the work was submitted.")]
    waits_for: Annotated[list[str], Field(description="The reopened goals whose unmerged work it builds on.")] = []


class MergePlan(Result):
    work: Annotated[list[Unmerged], Field(description="Each comes after the work that it followed.")]
    withdrawn: Annotated[list[Unmerged], Field(description="Versions of goals that were reopened, never to be merged.")]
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


def _empty_plan(call: Call, bases: Iterable[str]) -> MergePlan:
    settings, in_use = Actor.of(call).settings(), set(call.db.values(teams.BASES_IN_USE))
    return MergePlan(
        work=[],
        withdrawn=[],
        merged_commits=[],
        kept=[],
        idle={},
        spent_bases=sorted(set(bases) - in_use),
        checks=settings.checks,
        check_seconds=check_seconds(call.tx, call.caller),
        copy_files=settings.worktrees.copy_files,
        setup=settings.worktrees.setup,
    )


@method("teams.unmerged", "reads")
def of_team(call: Call, params: NameTeam) -> MergePlan:
    """The commits of a team's completed tasks that are not merged yet."""
    team = find(call, params)
    if not team.base:
        return _empty_plan(call, [])
    plan = _empty_plan(call, [team.base])
    # A task starts only after those that it follows have ended, so the order of runs respects every link.
    for task in sorted(call.db.all(teams.TASKS, team_id=team.id), key=lambda task: task.run_id or 0):
        path, branch = worktrees.place(call.tx, team_models.IDS.show(team.id), task.name)
        if task.commit:
            plan.idle[path] = branch
        if task.commit and not task.merged:
            unmerged = Unmerged(
                name=task.name,
                run=IDS.show(task.run_id),
                commit=task.commit,
                path=path,
                branch=branch,
                in_use=False,
                workspace=team.workspace,
            )
            plan.work.append(unmerged)
        elif task.run_id:
            plan.kept.append(path)
            plan.merged_commits += filter(None, [task.commit])
    return plan


@method("goals.unmerged", "reads")
def of_goals(call: Call, _: Params) -> MergePlan:
    """The commits of this project's completed goals that are not merged yet: the current version of each."""
    workers = call.db.all(goals.WORKERS_WITH_WORKTREES, project_id=call.caller.project_id)
    plan = _empty_plan(call, (host.base for host in workers))
    current: dict[int, Unmerged] = {}
    reopened: set[int] = set()
    for run in call.db.all(goals.COMMITTED, project_id=call.caller.project_id):
        if run.merged_at:
            plan.merged_commits.append(run.commit)
        elif run.withdrawn:
            plan.withdrawn.append(_of_goal(call, run))
            reopened.add(run.goal_id)
        else:
            current[run.goal_id] = _of_goal(call, run)
    follows = {id: call.db.all(goals.AFTER, id=id) for id in current}
    for id in _in_order({id: [link.id for link in links if link.id in current] for id, links in follows.items()}):
        waits_for = [
            goal_models.IDS.show(link.id) for link in follows[id] if link.id in reopened and link.status != "complete"
        ]
        inherited = [name for link in follows[id] if link.id in current for name in current[link.id].waits_for]
        current[id].waits_for = list(dict.fromkeys([*waits_for, *inherited]))
        plan.work.append(current[id])
    plan.kept = sorted({worktree_of(call.tx, host.id)[0] for host in workers} - {each.path for each in plan.work})
    plan.idle = dict(worktree_of(call.tx, host.id) for host in workers if host.ended_at)
    return plan


def _of_goal(call: Call, run: Row) -> Unmerged:
    path, branch = worktree_of(call.tx, run.host_id)
    return Unmerged(
        name=goal_models.IDS.show(run.goal_id),
        run=IDS.show(run.id),
        commit=run.commit,
        path=path,
        branch=branch,
        in_use=run.host_ended_at is None,
        workspace=run.workspace,
    )


def _in_order(follows: dict[int, list[int]]) -> list[int]:
    """The keys in their own order, except that a goal which was redone comes before those that follow it."""
    ordered: dict[int, None] = {}
    pending = list(reversed(follows))
    while pending:
        if missing := [id for id in follows[pending[-1]] if id not in ordered]:
            pending += missing
        else:
            ordered[pending.pop()] = None
    return list(ordered)
