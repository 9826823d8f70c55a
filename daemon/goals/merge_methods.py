"""What is left to merge of the goals."""

from ...storage import goals as stored
from ...storage.database import Database
from ..changes.merge_plans import MergePlan, Unmerged, empty_plan
from ..core.call import Call
from ..core.table import Params, method
from ..runs.models import IDS as RUN_IDS
from ..sessions.actor import Actor
from .models import IDS
from .workers import worktree_of


@method("goals.unmerged", "reads")
def unmerged_goals(call: Call, _: Params) -> MergePlan:
    """List the unmerged commits of this project's completed goals, with only each goal's current version."""
    tx, actor = call.tx, Actor.of(call)
    workers = tx.db.all(stored.WORKERS_WITH_WORKTREES, project_id=actor.project_id)
    plan = empty_plan(tx, actor, (worker.base for worker in workers))
    current: dict[int, Unmerged] = {}
    reopened: set[int] = set()
    for run in tx.db.all(stored.COMMITTED, project_id=actor.project_id):
        if run.merged_at:
            plan.merged_commits.append(run.commit)
            continue
        path, branch = worktree_of(tx, run.host_id)
        unmerged = Unmerged(
            name=IDS.show(run.goal_id),
            run=RUN_IDS.show(run.id),
            commit=run.commit,
            path=path,
            branch=branch,
            in_use=run.host_ended_at is None,
            workspace=run.workspace,
        )
        if run.withdrawn:
            plan.withdrawn.append(unmerged)
            reopened.add(run.goal_id)
        else:
            current[run.goal_id] = unmerged
    plan.work = _in_merging_order(tx.db, current, reopened)
    plan.kept = sorted({worktree_of(tx, worker.id).path for worker in workers} - {work.path for work in plan.work})
    plan.idle = dict(worktree_of(tx, worker.id) for worker in workers if worker.ended_at)
    return plan


def _in_merging_order(db: Database, current: dict[int, Unmerged], reopened: set[int]) -> list[Unmerged]:
    """Order the goals' current commits, given by goal id, so that each comes after those that it builds on.

    Each one's `waits_for` gets the reopened goals that it builds on, directly or not, and that are not complete again.
    """
    prerequisites = {id: db.all(stored.AFTER, id=id) for id in current}
    unmerged_prerequisites = {
        id: [earlier.id for earlier in prerequisites[id] if earlier.id in current] for id in current
    }
    ordered = _dependencies_first(unmerged_prerequisites)
    for id in ordered:
        direct = [IDS.show(goal.id) for goal in prerequisites[id] if goal.id in reopened and goal.status != "complete"]
        inherited = [name for earlier_id in unmerged_prerequisites[id] for name in current[earlier_id].waits_for]
        current[id].waits_for = list(dict.fromkeys(direct + inherited))
    return [current[id] for id in ordered]


def _dependencies_first(dependencies: dict[int, list[int]]) -> list[int]:
    """List the keys in their own order, except that each key's dependencies are moved ahead of it."""
    ordered: dict[int, None] = {}
    pending = list(reversed(dependencies))
    while pending:
        if missing := [id for id in dependencies[pending[-1]] if id not in ordered]:
            pending += missing
        else:
            ordered[pending.pop()] = None
    return list(ordered)
