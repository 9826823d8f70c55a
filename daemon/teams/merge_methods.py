"""What is left to merge of a team."""

from ...storage import teams as stored
from ..changes.merge_plans import MergePlan, Unmerged, empty_plan
from ..core.call import Call
from ..core.table import method
from ..runs import worktrees
from ..runs.models import IDS as RUN_IDS
from ..sessions.actor import Actor
from .lookup import find_team
from .models import IDS, NameTeam


@method("teams.unmerged", "reads")
def unmerged_tasks(call: Call, params: NameTeam) -> MergePlan:
    """List the commits of a team's completed tasks that are not merged yet."""
    tx, actor = call.tx, Actor.of(call)
    team = find_team(tx, actor, params)
    if not team.base:
        return empty_plan(tx, actor, [])
    plan = empty_plan(tx, actor, [team.base])
    # A task starts only after those that it follows have ended, so the order of runs respects every link.
    for task in sorted(tx.db.all(stored.TASKS, team_id=team.id), key=lambda task: task.run_id or 0):
        if not task.run_id:
            continue
        path, branch = worktrees.place(tx, IDS.show(team.id), task.name)
        if not task.commit:
            plan.kept.append(path)
            continue
        plan.idle[path] = branch
        if task.merged:
            plan.kept.append(path)
            plan.merged_commits.append(task.commit)
        else:
            unmerged = Unmerged(
                name=task.name,
                run=RUN_IDS.show(task.run_id),
                commit=task.commit,
                path=path,
                branch=branch,
                in_use=False,
                workspace=team.workspace,
            )
            plan.work.append(unmerged)
    return plan
