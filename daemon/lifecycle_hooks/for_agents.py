"""The hooks of Roost's own agent, which its host runs."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...peers.protocol.hooks import AGENT_EVENTS, PRE_TOOL
from ...storage.database import Row
from .. import processes
from ..call import Call
from ..config.schema import Hook
from ..runs.agents import calling_run
from ..runs.limits import lineage
from ..runs.models import IDS
from ..sessions.rights import model_behind
from ..table import Params, Result, method
from . import causes, notices


class AgentHook(Result):
    name: str
    on: list[str]
    filter: dict[str, list[str]]
    command: str
    timeout_seconds: float


class HookTerms(Result):
    project: str
    run: str | None
    hooks: list[AgentHook]


def agent_hook(name: str, hook: Hook, events: tuple[str, ...] = AGENT_EVENTS) -> AgentHook:
    return AgentHook(name=name, on=[each for each in events if each in hook.on], **hook.model_dump(exclude={"on"}))


def terms(call: Call, host: Row, run: Row) -> HookTerms:
    """Those of the work around it hold too. An agent that a hook started keeps only those that can refuse."""
    events = (PRE_TOOL,) if causes.is_hooks(call.tx, call.client) else AGENT_EVENTS
    found: list[AgentHook] = []
    for each in lineage(call.db, host):
        for name, hook in call.tx.engine.config.resolve_kept(each).settings.hooks.items():
            if hook.command and (one := agent_hook(name, hook, events)).on and one not in found:
                found.append(one)
    return HookTerms(project=host.project, run=IDS.show(run.id), hooks=found)


class HookBegan(Params):
    pid: Annotated[int, Field(gt=0, lt=2**31, description="A child of the caller's, which waits for its marker.")]


class HookEnded(Params):
    name: str
    event: str
    failure: str | None
    output: str


@method("lifecycle.began", "repeatable")
def began(call: Call, params: HookBegan) -> str:
    """For a host or a test: this process is a hook's, so what it causes sets off no other. Gives its marker."""
    if model_behind(call):
        calling_run(call)
    if not (process := processes.identify_child(params.pid, call.client.process)):
        raise RoostError("NOT_FOUND", "The hook's process is gone.")
    causes.remember(call.tx, process)
    return process


@method("lifecycle.ended", "repeatable")
def ended(call: Call, params: HookEnded) -> None:
    """For a host: how a hook went."""
    notices.ended(call.tx, calling_run(call)[1].project_id, params.name, params.event, params.failure, params.output)
