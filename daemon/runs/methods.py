"""Hosts and runs."""

import math
from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import OUTPUT_BYTES, RUN_VARIABLE, RoostError, in_shell
from ...storage import runs as stored
from ...storage import sessions
from ...storage.database import Row
from ..config.resolver import kept_settings
from ..config.secret_variables import secret_variables
from ..core import processes
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..sessions.run_markers import host_marker, run_marker
from . import budgets, hosts, logs, losses, task_peers
from .limits import check_seconds, held_until
from .models import IDS, Command, HostState, Run, Worktree, view


class Poll(Params):
    after: Annotated[str | None, Field(description="The last run that the host was given.")] = None
    stopping: Annotated[list[str], Field(description="The runs that it was already told to stop.")] = []
    swept: Annotated[bool, Field(description="After `stopping`: all its processes are gone.")] = False
    wait: Wait = 0


class Order(Result):
    run: str
    directory: str
    command: Command
    worktree: Worktree | None
    check: Annotated[Command | None, Field(description="To run if the command succeeds.")]


class Orders(Result):
    state: HostState
    marker: Annotated[str, Field(description="What `ROOST_RUN` starts with in all this host's processes.")]
    start: list[Order]
    stop: list[str]


class Report(Params):
    run: str
    ending: Literal["succeeded", "failed", "unverified", "timed_out", "stopped"]
    exit_code: Annotated[int | None, Field(ge=-255, le=255)]
    output: Annotated[str, Field(max_length=OUTPUT_BYTES)]
    failure: Annotated[str | None, Field(max_length=OUTPUT_BYTES, description="If no exit status says why.")] = None
    commit: Annotated[str | None, Field(description="With a worktree: the one that holds its changes.")] = None
    diffstat: str | None = None
    aside: Annotated[str | None, Field(description="For a goal: the branch that this commit is on.")] = None
    notes: Annotated[list[str], Field(description="What the commit lacks, and where that is kept.")] = []


class Progress(Params):
    offsets: Annotated[dict[str, int], Field(description="The size of each log that has grown, by run.")]
    pids: Annotated[dict[str, int], Field(description="The process of each run that has just started.")]


class NameRun(Params):
    run: str


class ReadLog(NameRun):
    offset: Annotated[int, Field(ge=0, lt=2**62)] = 0
    wait: Wait = 0


class LogPage(Result):
    run: Run
    text: str
    offset: Annotated[int, Field(description="The `offset` of the next page.")]
    more: Annotated[bool, Field(description="Whether more is already written.")]


class LiveRun(Run):
    peer: Annotated[str, Field(description="The lead or worker that it runs for.")]
    subject: str


def _calling_host(call: Call) -> Row:
    if host := call.db.one(stored.HOST_BY_PROCESS, process=call.client.process):
        return host
    raise RoostError("NOT_FOUND", "This process is not a host.")


@method("hosts.poll", "repeatable")
def poll(call: Call, params: Poll) -> Orders:
    """For a host: the runs to start and to stop. Threads are granted here."""
    host, keys = _calling_host(call), ()
    work = hosts.WORK.of(call.tx.engine)[host.kind]
    now, held, end = call.tx.now, held_until(call.db, host), budgets.deadline(call.tx, host) or math.inf
    is_working = host.state == "working" and host.id not in losses.DEAD_HOSTS.of(call.tx.engine)
    if is_working and (end <= now or not (host.unapproved or held > now)):
        keys = work.advance(call, host)
    elif host.state == "stopping" and params.swept:
        hosts.end_host(call.tx, host)
    state = call.db.get(stored.hosts, host.id).state
    after = IDS.read(params.after) if params.after else 0
    unfinished = call.db.all(stored.UNFINISHED, host_id=host.id) if state == "working" else []
    start = [_order(call, host, run) for run in unfinished if run.id > after]
    stop = [id for run in unfinished if run.state == "stopping" and (id := IDS.show(run.id)) not in params.stopping]
    if state == "working" and not start and not stop:
        call.wait_for(hosts.changes(host.id), *keys)
        # Planned with each wait: a time that had passed is ahead again once the clock is set back.
        for time in (held, end):
            if now < time < math.inf:
                call.tx.after_commit(call.tx.engine.schedule, hosts.look_again, time)
    return Orders(state=state, marker=host_marker(host), start=start, stop=stop)


def _order(call: Call, host: Row, run: Row) -> Order:
    command = hosts.WORK.of(call.tx.engine)[host.kind].command(call.tx, host, run)
    command.env |= {RUN_VARIABLE: run_marker(host, run), "ROOST_ATTEMPT": str(run.attempt)}
    command.secret_names = secret_variables(kept_settings(call.tx, host))
    check = run.check and Command(argv=in_shell(run.check), env=command.env, timeout=check_seconds(call.tx, host))
    if check and host.kind == "goals" and not host.base:
        check.directory = host.workspace
    return Order(
        run=IDS.show(run.id),
        directory=host.directory,
        command=command,
        check=check,
        worktree=host.base and hosts.WORK.of(call.tx.engine)[host.kind].worktree(call.tx, host, run),
    )


@method("runs.finish", "repeatable")
def finish(call: Call, params: Report) -> bool:
    """For a host: how one of its runs ended. Only the first report counts. Says whether its work was accepted."""
    host, run = _calling_host(call), call.db.get(stored.runs, IDS.read(params.run))
    if not run or run.host_id != host.id:
        raise IDS.unknown(params.run)
    if run.ended_at is None:
        if params.failure:
            run = call.db.update(stored.runs, run, failure=params.failure)
        hosts.end_run(call.tx, host, run, params.ending, params.exit_code, params.output)
    if run.parent_id:
        return params.ending == "succeeded"
    accepted = hosts.WORK.of(call.tx.engine)[host.kind].is_accepted(call.tx, call.db.get(stored.runs, run.id))
    if run.ended_at is None and params.commit and (accepted or run.goal_id):
        saved = {"diffstat": params.diffstat, "aside": params.aside, "notes": params.notes}
        call.db.update(stored.runs, run, commit=params.commit if accepted else None, **saved)
    return accepted


@method("runs.progress", "repeatable")
def progress(call: Call, params: Progress) -> None:
    """For a host: which processes to end if it dies, and which logs have more for their followers."""
    for run in call.db.all(stored.UNFINISHED, host_id=_calling_host(call).id) if params.pids else ():
        if process := processes.identify_child(params.pids.get(IDS.show(run.id), 0), call.client.process):
            task_peers.peer_of(call.tx, call.db.update(stored.runs, run, process=process))
    for run, offset in params.offsets.items():
        call.tx.wake(hosts.output(IDS.read(run)))
        if call.tx.engine.bus_is_watched:
            call.tx.after_commit(call.tx.engine.bus.publish, b"output", {"run": run, "offset": offset})


def _subject(call: Call, host: Row, run: Row) -> str:
    subject = hosts.WORK.of(call.tx.engine)[host.kind].subject(call.tx, run)
    if not run.parent_id:
        return subject
    return f"{subject}, as {call.db.get(sessions.peers, run.peer_id).name} under {IDS.show(run.parent_id)}"


@method("runs.list", "reads", in_client=True)
def live_runs(call: Call, _: Params) -> list[LiveRun]:
    """What is running in this project."""
    return [
        LiveRun(**dict(view(run)), peer=host.peer, subject=_subject(call, host, run))
        for host in call.db.all(stored.LIVE_HOSTS)
        if host.project_id == call.caller.project_id
        for run in call.db.all(stored.WITH_SUB_AGENTS, host_id=host.id)
    ]


@method("runs.log", "reads", in_client=True)
def log_page(call: Call, params: ReadLog) -> LogPage:
    """A page of what a run wrote to stdout and stderr."""
    run = call.db.get(stored.runs, IDS.read(params.run))
    if not run:
        raise IDS.unknown(params.run)
    text, offset, more = logs.read(call.tx.engine.home, run.id, params.offset, ended=run.ended_at is not None)
    if not text and not offset and run.output:
        text = f"[roost: this log was pruned (history.keep_days) or is lost. Its end:]\n{run.output}"
    if not text and run.ended_at is None:
        call.wait_for(hosts.output(run.id))
    return LogPage(run=view(run), text=text, offset=offset, more=more)


@method("runs.merged", "repeatable")
def merged(call: Call, params: NameRun) -> None:
    """For a merge: this run's commit is now in the checkout."""
    if not (run := call.db.get(stored.runs, IDS.read(params.run))):
        raise IDS.unknown(params.run)
    if run.merged_at is None:
        call.db.update(stored.runs, run, merged_at=call.tx.now)
        call.tx.emit("run_merged", call.caller.project, id=IDS.show(run.id))
