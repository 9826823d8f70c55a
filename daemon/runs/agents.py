"""Agents' runs."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import runs as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, method
from ..notices import board
from ..permissions import tool_calls
from ..sessions.actor import Actor
from . import hosts, runners
from .models import Sequel, TurnReport


class KnownRunner(Result):
    name: str
    command: list[str]
    path: Annotated[str | None, Field(description="Its own PATH, if the settings give it one.")]


class Trouble(Params):
    signed_out: bool
    detail: Annotated[str, Field(max_length=1000, description="What the agent or the system said.")]


def calling_run(call: Call) -> tuple[Row, Row]:
    """The agent's run that this link was greeted with, and its host. The agent itself may not speak for it."""
    run = call.db.get(stored.runs, call.caller.run_id or 0)
    host = run and call.db.one(stored.HOST_BY_ID, id=run.host_id)
    if not (host and run.runner and host.process == call.client.process):
        raise RoostError("NOT_FOUND", "This process is not the host of an agent's run.")
    return run, host


def _about(host: Row, run: Row) -> str:
    return f"runner:{host.project_id}:{run.runner}"


@method("runners.list", "reads")
def known_runners(call: Call, _: Params) -> list[KnownRunner]:
    """Every runner. Whoever submits work looks for their programs, and says which are `available`."""
    found = runners.known(Actor.of(call).given_settings())
    return [KnownRunner(name=name, command=each.command, path=each.env.get("PATH")) for name, each in found.items()]


@method("runs.next", "changes")
def next_turn(call: Call, params: TurnReport) -> Sequel:
    """For a host, after `turns.end`: the agent's next prompt, or else how its run ends."""
    run, host = calling_run(call)
    if run.state != "running":
        return Sequel(failure="stopped")
    tool_calls.end_grants_of_run(call.tx, run)
    if not params.error:
        board.withdraw(call.tx, _about(host, run))
    return hosts.WORK.of(call.tx.engine)[host.kind].after_turn(call, host, run, params)


@method("runs.unavailable", "changes")
def unavailable(call: Call, params: Trouble) -> str:
    """For a host: the agent cannot work at all, so nothing more is tried with it. Gives the problem in words."""
    run, host = calling_run(call)
    how = f"is not signed in: {runners.of_run(call.tx, host, run).sign_in}" if params.signed_out else "cannot start"
    problem = f"The runner {run.runner} {how} ({params.detail.strip().rstrip('.')})."
    if run.state == "running":
        problems = dict.fromkeys([*(host.problem or "").splitlines(), problem])
        host = call.db.update(stored.hosts, host, problem="\n".join(problems))
        board.post(call.tx, host.project_id, "runner_unavailable", _about(host, run), problem)
        hosts.WORK.of(call.tx.engine)[host.kind].runner_failed(call.tx, host, run)
    return problem
