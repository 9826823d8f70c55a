"""The hooks of Roost's own agent, which its host runs."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...peers.protocol.hooks import AGENT_EVENTS, PRE_TOOL
from ...storage.database import Row
from ..config.resolver import kept_settings
from ..config.schema import Hook
from ..core import processes
from ..core.call import Call
from ..core.table import Params, Result, method
from ..runs.agents import calling_run
from ..runs.models import IDS
from ..sessions import hook_causes as causes
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from . import notices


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
    for each in Ancestry.of_host(call.db, host).hosts:
        for name, hook in kept_settings(call.tx, each).hooks.items():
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
    if Actor.of(call).model():
        calling_run(call)
    if not (process := processes.identify_child(params.pid, call.client.process)):
        raise RoostError("NOT_FOUND", "The hook's process is gone.")
    causes.remember(call.tx, process)
    return process


@method("lifecycle.ended", "repeatable")
def ended(call: Call, params: HookEnded) -> None:
    """For a host: how a hook went."""
    notices.ended(call.tx, calling_run(call)[1].project_id, params.name, params.event, params.failure, params.output)
