"""Listing hooks, and trying one."""

import functools
from typing import Annotated, Any

import trio
from pydantic import Field

from ...peers.protocol import RoostError, hooks
from ...storage import events as log
from ...storage import lifecycle_hooks as stored
from ..config.resolver import RESOLVER
from ..config.schema import Hook, ShellEnvironment
from ..core.call import Call
from ..core.engine import Engine
from ..core.table import Params, Result, method
from ..core.values import iso
from ..sessions import hook_causes as causes
from ..sessions.actor import Actor
from ..text.event_names import LOGGED, meant_by
from ..text.explain import quoted, suggestion
from . import definitions, following, for_agents, running
from .steps import step

_SEARCHED_EVENTS = 1000
_TOOL = {"tool": "run_command", "arguments": {"command": "true"}}
_AGENT_SAMPLES: dict[str, dict[str, Any]] = {
    hooks.PROMPT: {"prompt": "A test."},
    hooks.PRE_TOOL: _TOOL,
    hooks.POST_TOOL: {**_TOOL, "result": "", "is_error": False},
    hooks.STOP: {"answer": "A test.", "failure": None},
}


class ListedHook(Result):
    name: str
    on: list[str]
    filter: dict[str, list[str]]
    command: str | None
    timeout_seconds: float
    source: Annotated[str, Field(description="Where its command is set.")]
    problem: Annotated[str | None, Field(description="Why it does not run.")]
    dropped: Annotated[int, Field(description="The events that it has missed, for being too far behind.")]


class TryHook(Params):
    name: str
    event: Annotated[str | None, Field(description="One of its events. Unset, the latest or else the first.")] = None
    data: Annotated[dict[str, Any], Field(description="Laid over the event's data.")] = {}


class HookTrial(Result):
    input: dict[str, Any]
    matches: Annotated[bool, Field(description="Whether the filter lets it through. It is run either way.")]
    failure: str | None = None
    output: str = ""
    to_run: Annotated[for_agents.AgentHook | None, Field(description="An agent's hook is the caller's to run.")] = None
    env: Annotated[ShellEnvironment | None, Field(description="With that, what it inherits.")] = None


def _problem(call: Call, name: str, hook: Hook) -> str | None:
    if not (hook.on and hook.command):
        return f"hooks.{name}.{'command' if hook.on else 'on'} is not set"
    in_files = definitions.in_files(call.tx, call.caller.project_id, call.caller.workspace)
    if definitions.logged_events(hook) and in_files.get(name) != hook:
        return "the log's events get no hook, or change to one, from a profile, --set or ROOST_CONFIG"
    return None


@method("lifecycle.list", "reads")
def list_hooks(call: Call, _: Params) -> list[ListedHook]:
    """The lifecycle hooks that are configured here."""
    resolved = RESOLVER.of(call.tx.engine).resolve(call.caller)
    here = (None, call.caller.project_id)
    return [
        ListedHook(
            name=name,
            source=resolved.origins.get(("hooks", name, "command"), "default"),
            problem=_problem(call, name, hook),
            dropped=sum(each.dropped for each in call.db.each(stored.NAMED, name=name) if each.project_id in here),
            **hook.model_dump(),
        )
        for name, hook in resolved.settings.hooks.items()
    ]


@method("lifecycle.events", "reads")
def event_names(_call: Call, _: Params) -> list[str]:
    """The events that a hook can name."""
    return [*LOGGED, *hooks.AGENT_EVENTS]


def _sample(call: Call, hook: Hook, types: list[str]) -> following.Event:
    """The project's latest such event, by choice one that the filter lets through, or else one that is made up."""
    last, project = call.db.value(log.LAST_SEQ), call.caller.project
    rows = call.db.all(log.LAST, after=last - _SEARCHED_EVENTS, end=last, project=project, limit=_SEARCHED_EVENTS)
    real = [following.as_event(row) for row in rows if row.type in types]
    data = {"peer": None, "run": None, **_AGENT_SAMPLES[types[0]]} if types[0] in _AGENT_SAMPLES else {}
    made_up = {"type": types[0], "at": iso(call.tx.now), "project": project, "data": data}
    return next(iter([each for each in real if hooks.passes(hook.filter, each)] + real), made_up)


async def _try(engine: Engine, hook: Hook, trial: HookTrial, place: running.Place) -> HookTrial:
    ending = await running.run(
        engine.home.path, hook, trial.input, place, lambda process, _: step(engine, causes.remember, process)
    )
    return trial.model_copy(update=ending._asdict())


@method("lifecycle.test", "repeatable")
def try_hook(call: Call, params: TryHook) -> HookTrial:
    """Run a hook once, as an event would."""
    if Actor.of(call).model():
        raise RoostError("NOT_ALLOWED", "Only the person may test a hook, since it runs with their rights.")
    known = Actor.of(call).settings().hooks
    if not (hook := known.get(params.name)):
        hint = suggestion(params.name, known) or " `roost hooks list` shows them."
        raise RoostError("NOT_FOUND", f"There is no hook {quoted(params.name)} here.{hint}")
    if not (hook.on and hook.command):
        raise RoostError("INVALID_CONFIG", f"Cannot test it: {_problem(call, params.name, hook)}.")
    types = meant_by(hook.on)
    if params.event and params.event not in types:
        hint = suggestion(params.event, types, cutoff=0)
        raise RoostError("INVALID_PARAMS", f"The hook {params.name} is not on {quoted(params.event)}.{hint}")
    if not isinstance(params.data.get("arguments", {}), dict):
        raise RoostError("INVALID_PARAMS", "`arguments` should be a JSON object.")
    event = {"hook": params.name, "test": True, **_sample(call, hook, [params.event] if params.event else types)}
    event["data"] = event["data"] | params.data
    trial = HookTrial(input=event, matches=hooks.passes(hook.filter, event))
    if event["type"] in hooks.AGENT_EVENTS:
        env = Actor.of(call).settings().shell.env
        return trial.model_copy(update={"to_run": for_agents.agent_hook(params.name, hook), "env": env})
    workspace = call.caller.workspace
    is_own = params.name in definitions.of_project(call.tx, call.caller.project_id, workspace)
    attempt = functools.partial(_try, call.tx.engine, hook, trial, running.Place(workspace, is_own))
    return call.tx.off_loop(trio.from_thread.run, attempt, key=params.name)
