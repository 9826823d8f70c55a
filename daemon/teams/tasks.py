"""Adding tasks to a team, and making stopped ones pending again."""

from collections.abc import Iterable
from typing import NamedTuple

from ...peers.protocol import RoostError
from ...storage import runs
from ...storage import teams as stored
from ...storage.records import Values
from ...storage.runs import HostRecord
from ...storage.teams import TaskRecord, TaskStatus, TeamRecord
from ..agent import definitions
from ..core.transaction import Transaction
from ..notices import board
from ..runs import hosts, launching, ownership
from ..sessions.actor import Actor
from . import transitions
from .lookup import task_in
from .models import IDS
from .team_file import TaskPlan

STOPPED: tuple[TaskStatus, ...] = ("failed", "skipped", "cancelled")
"""The statuses of a task that has ended without completing."""


class NewTask(NamedTuple):
    """A task of a team file, after the names in it have been looked up."""

    plan: TaskPlan
    command: str
    """Its shell line, or with a runner its prompt."""
    runner: str | None
    agent: str | None
    verify: str | None

    def columns(self, team_id: int, unmet: int) -> Values[TaskRecord]:
        """The task's row. `unmet` is the number of things that it waits for."""
        return stored.tasks.values(
            team_id=team_id,
            name=self.plan.id,
            status="pending",
            command=self.command,
            runner=self.runner,
            agent=self.agent,
            verify=self.verify,
            resources=self.plan.resources,
            unmet=unmet,
            attempts=0,
            failures=0,
            retries=self.plan.retries,
            timeout_seconds=self.plan.timeout,
        )


def _resolve(tx: Transaction, actor: Actor, host: HostRecord, plan: TaskPlan) -> NewTask:
    """Look up the runner, the agent's definition and the check that a task names. An unknown one is refused."""
    return NewTask(
        plan,
        command=plan.run or plan.prompt or "",
        runner=launching.runner_for(tx, host, plan.runner) if plan.prompt else None,
        agent=definitions.find(tx, host, plan.agent).name if plan.agent else None,
        verify=(launching.configured_check(actor, plan.verify) or plan.verify) if plan.verify else None,
    )


def insert_all(tx: Transaction, actor: Actor, host: HostRecord, team_id: int, plans: list[TaskPlan]) -> list[NewTask]:
    """Store the tasks of a new team, and the links between them."""
    ids = {plan.id: id for id, plan in enumerate(plans, tx.db.value(stored.LAST_TASK_ID) + 1)}
    new_tasks, rows = [_resolve(tx, actor, host, plan) for plan in plans], []
    for task in new_tasks:
        row = stored.tasks.values(id=ids[task.plan.id])
        row |= task.columns(team_id, unmet=len(set(task.plan.after)))
        rows.append(row)
    tx.db.insert_many(stored.tasks, rows)
    links = [
        stored.task_links.values(after_id=ids[earlier], task_id=ids[plan.id])
        for plan in plans
        for earlier in set(plan.after)
    ]
    tx.db.insert_many(stored.task_links, links)
    return new_tasks


def shell_lines(actor: Actor, tasks: Iterable[NewTask | TaskRecord]) -> list[str]:
    """The shell lines that these tasks would run, except for the checks that the person configured."""
    configured, commands, checks = actor.given_settings().checks.values(), [], []
    for task in tasks:
        if not task.runner:
            commands.append(task.command)
        if task.verify and task.verify not in configured:
            checks.append(task.verify)
    return commands + checks


def wake_host_for_change(tx: Transaction, actor: Actor, team: TeamRecord) -> HostRecord:
    """Check that a team is running and that the actor may change it, then wake its host and return that host."""
    ownership.require(tx, actor, team.host_id)
    if team.status != "running":
        raise RoostError(
            "INVALID_STATE", f"Team {team.name} is {team.status}. `roost team create` makes one that stays."
        )
    tx.wake(hosts.changes(team.host_id))
    return tx.db.require(runs.hosts, team.host_id)


def add(tx: Transaction, actor: Actor, team: TeamRecord, plan: TaskPlan) -> None:
    """Add a task to a running team. If a model supplied a shell line, the task waits for the person's approval."""
    host = wake_host_for_change(tx, actor, team)
    if tx.db.one(stored.TASK_BY_NAME, team_id=team.id, name=plan.id):
        raise RoostError("NAME_IN_USE", f"Team {team.name} already has a task {plan.id}.")
    followed = [task_in(tx, team, id) for id in set(plan.after)]
    task = _resolve(tx, actor, host, plan)
    proposal = launching.proposal(tx, actor, host, shell_lines(actor, [task]), agents=bool(plan.prompt))
    # The approval counts as one more thing that the task waits for.
    unmet = sum(each.status != "completed" for each in followed) + (1 if proposal else 0)
    id = tx.db.insert(stored.tasks, **task.columns(team.id, unmet))
    tx.db.insert_many(stored.task_links, [stored.task_links.values(after_id=each.id, task_id=id) for each in followed])
    tx.emit("task_added", team.project, team=team.name, team_id=IDS.show(team.id), id=plan.id)
    if proposal:
        board.post(tx, team.project_id, "task_proposed", transitions.approval_topic(id), proposal)
    for each in followed:
        if each.status in STOPPED:
            transitions.skip_dependants(tx, team, each, "did not complete")


def decide_task(tx: Transaction, task_id: int, approved: bool) -> None:
    """Act on the person's answer for a task that a model proposed: let it start, or cancel it."""
    task = tx.db.require(stored.tasks, task_id)
    team = tx.db.require(stored.teams, task.team_id)
    tx.wake(hosts.changes(team.host_id))
    if approved:
        tx.db.update(stored.tasks, task, unmet=task.unmet - 1)
    else:
        transitions.cancel_task(tx, team, task, "the person refused it")


def is_unapproved(tx: Transaction, task: TaskRecord) -> bool:
    """Whether a task that a model proposed still lacks the person's approval.

    `unmet` counts a missing approval along with incomplete prerequisites, so it then exceeds their number.
    """
    return task.unmet > sum(each.status != "completed" for each in tx.db.all(stored.FOLLOWED, id=task.id))


def make_pending(tx: Transaction, team: TeamRecord, task: TaskRecord) -> None:
    """Make one stopped task pending again, with all its retries."""
    transitions.change_task(tx, team, task, "retry", columns=stored.tasks.values(failures=0))


def retry(tx: Transaction, team: TeamRecord, task: TaskRecord) -> None:
    """Make a stopped task pending again, together with the tasks that were skipped only because of it."""
    if is_unapproved(tx, task):
        raise RoostError("NOT_ALLOWED", f"A model proposed {task.name}, and it was never approved. Add it anew.")
    if task.status == "running":
        raise RoostError("INVALID_STATE", f"Cannot retry {task.name}: it is running.")
    if stopped := _stopped_predecessor(tx, task):
        raise RoostError(
            "INVALID_STATE", f"Cannot retry {task.name}: it comes after {stopped}, which did not complete."
        )
    make_pending(tx, team, task)
    reached = [task]
    for each in reached:
        for dependant in tx.db.all(stored.DEPENDANTS, id=each.id):
            if dependant.status != "skipped" or _stopped_predecessor(tx, dependant) or is_unapproved(tx, dependant):
                continue
            make_pending(tx, team, dependant)
            reached.append(dependant)


def _stopped_predecessor(tx: Transaction, task: TaskRecord) -> str | None:
    """The name of a task that this one comes after and that ended without completing, if there is one."""
    return next((each.name for each in tx.db.all(stored.FOLLOWED, id=task.id) if each.status in STOPPED), None)
