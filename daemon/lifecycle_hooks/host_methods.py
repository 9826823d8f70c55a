"""The hooks of Roost's own agent, which its host runs."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ..core import processes
from ..core.call import Call
from ..core.table import Params, method
from ..runs.agents import calling_run
from ..sessions import hook_causes
from ..sessions.actor import Actor
from . import notices


class HookBegan(Params):
    pid: Annotated[
        int, Field(gt=0, lt=2**31, description="The hook's process, a child of the caller that waits for its marker.")
    ]


class HookEnded(Params):
    name: str
    event: str
    failure: str | None
    output: str


@method("lifecycle.began", "repeatable")
def began(call: Call, params: HookBegan) -> str:
    """For a host or a test: mark a process as a hook's, so what it does sets off no other. Return its marker."""
    if Actor.of(call).model():
        calling_run(call.tx, Actor.of(call))  # Under a model, only the host of an agent's run may say this.
    if not (process := processes.identify_child(params.pid, call.client.process)):
        raise RoostError("NOT_FOUND", "The hook's process is gone.")
    hook_causes.remember(call.tx, process)
    return process


@method("lifecycle.ended", "repeatable")
def ended(call: Call, params: HookEnded) -> None:
    """For a host: report how a hook's command ended."""
    _, host = calling_run(call.tx, Actor.of(call))
    notices.report_ending(call.tx, host.project_id, params.name, params.event, params.failure, params.output)
