"""Goal workers."""

import shlex
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage import runs
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..runs import hosts, launching, ownership, runners
from ..runs import models as run_models
from ..runs.models import Argument, Base, HostState, Run
from ..sessions.actor import Actor
from .attempts import WORKER_IDS
from .models import Goal, view


class Worker(Result):
    id: str
    peer: str
    state: HostState
    command: Annotated[list[str], Field(description="Empty with a runner.")]
    runner: str | None
    problem: Annotated[str | None, Field(description="Why its runner could not work.")]
    goals: Annotated[list[Goal], Field(description="Those that it has attempted, as they now stand.")]


class Attempt(Result):
    goal: Goal
    run: Run


class Prospect(Params):
    agent: bool
    detached: bool
    jobs: int


class StartWorker(launching.Launch, launching.Runners):
    command: Annotated[list[Argument], Field(description="Without it, a runner does the work.")] = []
    attempts: Annotated[int, Field(ge=1, le=1000)] = 3
    follow: Annotated[bool, Field(description="Wait for more goals when none is ready.")] = False
    base: Base = None


class AwaitWorker(Params):
    id: str
    wait: Wait = 0


class NextAttempt(AwaitWorker):
    after: Annotated[str | None, Field(description="The last run seen.")] = None


class StopWorkers(Params):
    id: Annotated[str | None, Field(description="Without it, all of this project's that the caller may stop.")] = None


def _find(call: Call, id: str) -> Row:
    return hosts.find(call, "goals", WORKER_IDS, id)


def _live(call: Call) -> list[Row]:
    return call.db.all(runs.LIVE_WORKERS, project_id=call.caller.project_id)


def _view(call: Call, host_id: int) -> Worker:
    host = call.db.one(runs.HOST_BY_ID, id=host_id)
    attempted = dict.fromkeys(run.goal_id for run in call.db.each(stored.RUNS_OF_WORKER, host_id=host.id, after=0))
    return Worker(
        id=WORKER_IDS.show(host.id),
        peer=host.peer,
        state=host.state,
        command=call.db.require(stored.workers, host.id).command,
        runner=host.runner,
        problem=host.problem,
        goals=[view(call.db, call.db.one(stored.BY_ID, id=id)) for id in attempted],
    )


@method("workers.isolated", "reads")
def is_isolated(_: Call, params: Prospect) -> bool:
    """Whether such workers have worktrees by default: agents that are detached or parallel."""
    return params.agent and (params.detached or params.jobs > 1)


@method("workers.start", "changes")
def start_worker(call: Call, params: StartWorker) -> Worker:
    """Have a host work through the queue, for the peer that `hello` named or else a generated one."""
    peer = Actor.of(call).peer() if call.caller.named else None
    if peer and any(host.peer_id == peer.id for host in _live(call)):
        raise RoostError("NAME_IN_USE", f"{peer.name} already has a worker. Leave out --as to start another.")
    if params.command and (params.runner or params.allow):
        raise RoostError("INVALID_PARAMS", "--runner and --allow are for an agent. Give those or a command.")
    if not params.command:
        params.runner = runners.choose(Actor.of(call).given_settings(), params.runner, params.available)
    columns = {"base": params.base, **launching.columns(params.allow, params)}
    host = launching.enlist(
        call, "goals", params.host, peer, directory=call.caller.directory, detached=params.detached, **columns
    )
    call.db.insert(
        stored.workers, id=host.id, command=params.command, max_attempts=params.attempts, follow=params.follow
    )
    launching.admit(call, host, [shlex.join(params.command)] if params.command else [], agents=not params.command)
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
    named = [_find(call, params.id)] if params.id else _live(call)
    stopping = [host for host in named if ownership.may_change(call, host.id)] or named
    for host in stopping:
        ownership.require(call, host.id)
        hosts.stop_host(call.tx, host)
    return [_view(call, host.id) for host in stopping]
