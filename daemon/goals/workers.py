"""Goal workers."""

import json
import shlex
from collections.abc import Hashable
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage import runs
from ...storage.database import Row
from ..call import Call
from ..runs import hosts, worktrees
from ..runs import models as run_models
from ..runs.limits import free_threads, limits_of
from ..runs.models import Argument, Base, Command, Detached, HostPid, HostState, Run, Worktree
from ..sessions.directory import acting_peer
from ..table import Params, Result, Wait, method
from ..transaction import Transaction
from ..values import Ids, count
from . import completion, queue
from .models import IDS, Goal, criteria_of, view

WORKER_IDS = Ids("worker", "`roost goals` shows those that are working.")


class GoalWork:
    """A worker takes one goal at a time, and runs its command until that succeeds or the attempts are spent."""

    def advance(self, call: Call, host: Row) -> tuple[Hashable, ...]:
        if call.db.one(runs.UNFINISHED, host_id=host.id):
            return ()
        if not free_threads(call.db, host, limits_of(call.tx, host)):
            return (hosts.THREADS,)
        if goal := queue.take_next(call.tx, host.project_id, host.peer_id, host_id=host.id):
            goal = call.db.update(stored.goals, goal, attempts=goal.attempts + 1)
            hosts.start_run(call.tx, host, goal.attempts, goal_id=goal.id, check=goal.verify)
        elif not call.db.get(stored.workers, host.id).follow and not _more_will_come(call.tx, host):
            hosts.end_host(call.tx, host)
        return (queue.changes(host.project_id),)

    def command(self, tx: Transaction, host: Row, run: Row) -> Command:
        return Command(
            argv=json.loads(tx.db.get(stored.workers, host.id).command),
            stdin=_brief(tx.db.get(stored.goals, run.goal_id)),
            env={"ROOST_GOAL_ID": IDS.show(run.goal_id)},
        )

    def worktree(self, tx: Transaction, host: Row, run: Row) -> Worktree:
        goal, where = tx.db.get(stored.goals, run.goal_id), worktree_of(tx, host.id)
        earlier = (tx.db.one(stored.COMMIT_OF, id=link.id) for link in tx.db.all(stored.AFTER, id=goal.id))
        # What was merged before this worker started is already in its base.
        followed = [each.commit for each in earlier if each and (each.merged_at or tx.now) >= host.started_at]
        aside = worktrees.place(tx, "aside", IDS.show(goal.id))[1]
        return worktrees.order(tx, host, where, followed, goal.objective, aside)

    def is_accepted(self, tx: Transaction, run: Row) -> bool:
        goal = tx.db.get(stored.goals, run.goal_id)
        return goal.status == "complete" and run.state != "stopped"

    def subject(self, tx: Transaction, run: Row) -> str:
        return f"goal {IDS.show(run.goal_id)}"

    def run_ended(self, tx: Transaction, host: Row, run: Row) -> None:
        goal = tx.db.one(stored.BY_ID, id=run.goal_id)
        tx.wake(queue.changes(goal.project_id))
        if goal.status == "complete" and goal.owner_id == host.peer_id and goal.finished_at >= run.started_at:
            _take_back_if_unproven(tx, host, run, goal)
        if goal.host_id != host.id:
            return
        if run.state not in ("succeeded", "failed", "unverified"):
            return
        cause, feedback = f"{run_models.outcome(run)}", None
        if run.state == "unverified":
            feedback = f"The check failed after the last attempt. The end of the output:\n{run.output}"
        elif run.state == "succeeded":
            try:
                completion.finish(tx, goal, None, verified=run.check)
                return
            except RoostError as error:
                cause, feedback = error.message.rstrip("."), f"The last attempt was not accepted: {error.message}"
        goal = tx.db.update(stored.goals, goal, feedback=feedback)
        if goal.attempts >= tx.db.get(stored.workers, host.id).max_attempts:
            reason = f"its command failed {count(goal.attempts, 'time')} ({cause})"
            queue.tell_person(tx, queue.change(tx, goal, "block", stop_reason=reason))

    def host_ended(self, tx: Transaction, host: Row) -> None:
        goal = tx.db.one(stored.ACTIVE_OF, peer_id=host.peer_id)
        if goal and goal.host_id == host.id:
            if host.state == "lost":
                left = f", and its changes are in {worktree_of(tx, host.id)[0]}" if host.base else ""
                queue.orphan(tx, goal, f"its worker {host.peer} died{left}")
            else:
                queue.change(tx, goal, "give up")


hosts.WORK["goals"] = GoalWork()


def _take_back_if_unproven(tx: Transaction, host: Row, run: Row, goal: Row) -> None:
    """The command completed its own goal and went on. What it finally left must pass too, and be committed."""
    if run.state == "unverified" or (host.base and run.state != "succeeded"):
        reopened = queue.change(tx, goal, "resume")
        if run.state != "stopped":
            reason = f"its command reported it complete, but the attempt then ended badly ({run_models.outcome(run)})"
            queue.tell_person(tx, queue.change(tx, reopened, "block", stop_reason=reason))


def worktree_of(tx: Transaction, host_id: int) -> tuple[str, str]:
    return worktrees.place(tx, "workers", WORKER_IDS.show(host_id))


def _more_will_come(tx: Transaction, host: Row) -> bool:
    """A goal will resume by itself, or another worker's may let a queued one start."""

    def having(status: str) -> list[Row]:
        return tx.db.all(stored.WITH_STATUS, project_id=host.project_id, status=status)

    if any(
        not goal.owner_id and (goal.resume_at or (goal.resume_on or "").startswith("team:"))
        for goal in having("waiting")
    ):
        return True
    is_queued = tx.db.one(stored.WITH_STATUS, project_id=host.project_id, status="queued")
    return bool(is_queued) and any(goal.host_id for goal in having("active"))


def _brief(goal: Row) -> str:
    """The objective, and after it whatever else the attempt must know."""
    parts = [goal.objective.removesuffix("\n")]
    if criteria := criteria_of(goal):
        how = "Complete the goal with `roost goals complete --evidence JSON`, showing each of these passed:"
        parts.append("\n- ".join([how, *criteria]))
    if goal.checkpoint:
        parts.append(f"Where earlier work stopped: {goal.checkpoint}")
    return "\n\n".join([*parts, *filter(None, [goal.feedback])]).removesuffix("\n") + "\n"


class Worker(Result):
    id: str
    peer: str
    state: HostState
    command: list[str]
    goals: Annotated[list[Goal], Field(description="Those that it has attempted, as they now stand.")]


class Attempt(Result):
    goal: Goal
    run: Run


class StartWorker(Params):
    host: HostPid
    command: Annotated[list[Argument], Field(min_length=1)]
    attempts: Annotated[int, Field(ge=1, le=1000)] = 3
    follow: Annotated[bool, Field(description="Wait for more goals when none is ready.")] = False
    detached: Detached = True
    base: Base = None


class AwaitWorker(Params):
    id: str
    wait: Wait = 0


class NextAttempt(AwaitWorker):
    after: Annotated[str | None, Field(description="The last run seen.")] = None


class StopWorkers(Params):
    id: Annotated[str | None, Field(description="Without it, all of this project's.")] = None


def _find(call: Call, id: str) -> Row:
    host = call.db.one(runs.HOST_BY_ID, id=WORKER_IDS.read(id))
    if not host or host.kind != "goals" or host.project_id != call.caller.project_id:
        raise WORKER_IDS.unknown(id)
    return host


def _live(call: Call) -> list[Row]:
    found = call.db.all(runs.LIVE_HOSTS)
    return [host for host in found if host.kind == "goals" and host.project_id == call.caller.project_id]


def _view(call: Call, host_id: int) -> Worker:
    host = call.db.one(runs.HOST_BY_ID, id=host_id)
    attempted = dict.fromkeys(run.goal_id for run in call.db.each(stored.RUNS_OF_WORKER, host_id=host.id, after=0))
    return Worker(
        id=WORKER_IDS.show(host.id),
        peer=host.peer,
        state=host.state,
        command=json.loads(call.db.get(stored.workers, host.id).command),
        goals=[view(call.db, call.db.one(stored.BY_ID, id=id)) for id in attempted],
    )


@method("workers.start", "changes")
def start_worker(call: Call, params: StartWorker) -> Worker:
    """Have a host work through the queue, for the peer that `hello` named or else a generated one."""
    peer = acting_peer(call) if call.caller.named else None
    if peer and any(host.peer_id == peer.id for host in _live(call)):
        raise RoostError("NAME_IN_USE", f"{peer.name} already has a worker. Leave out --as to start another.")
    host = hosts.enlist(
        call, "goals", params.host, peer, directory=call.caller.directory, detached=params.detached, base=params.base
    )
    command = json.dumps(params.command)
    call.db.insert(stored.workers, id=host.id, command=command, max_attempts=params.attempts, follow=params.follow)
    hosts.ask_approval_if_a_models(call, host, [shlex.join(params.command)])
    return _view(call, host.id)


@method("workers.list", "reads", in_client=True)
def workers(call: Call, _: Params) -> list[Worker]:
    """This project's workers that have not ended."""
    return [_view(call, host.id) for host in _live(call)]


@method("workers.attempt", "reads")
def next_attempt(call: Call, params: NextAttempt) -> Attempt | None:
    """A worker's next attempt. Null if it has ended without one, or the wait is over."""
    host = _find(call, params.id)
    after = run_models.IDS.read(params.after) if params.after else 0
    if run := call.db.one(stored.RUNS_OF_WORKER, host_id=host.id, after=after):
        return Attempt(goal=view(call.db, call.db.one(stored.BY_ID, id=run.goal_id)), run=run_models.view(run))
    if host.ended_at is None:
        call.wait_for(hosts.changes(host.id))
    return None


@method("workers.wait", "repeatable", in_client=True)
def worker(call: Call, params: AwaitWorker) -> Worker:
    """A worker, once it has ended or the wait is over."""
    host = _find(call, params.id)
    if host.ended_at is None:
        hosts.wait_for_end(call, host)
    return _view(call, host.id)


@method("workers.stop", "changes", in_client=True)
def stop_workers(call: Call, params: StopWorkers) -> list[Worker]:
    """Have workers end their commands and put their goals back in the queue."""
    stopping = [_find(call, params.id)] if params.id else _live(call)
    for host in stopping:
        hosts.stop_host(call.tx, host)
    return [_view(call, host.id) for host in stopping]
