"""What a run of Roost's own agent begins with."""

from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol.tool_names import allows
from ...storage import conversations as stored
from ...storage import runs
from ...storage.database import Row
from ..config import providers
from ..config.providers import Endpoint
from ..config.resolver import kept_settings
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.transaction import Transaction
from ..lifecycle_hooks import for_agents
from ..permissions import authority
from ..runs import budgets, hosts
from ..runs.agents import calling_run
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from ..sessions.greeting import AbsolutePath
from . import definitions, history, prompts, toolset
from .models import Message


class Terms(Result):
    peer: str
    system: str
    messages: list[Message]
    endpoints: list[Endpoint]
    tools: toolset.ToolTerms
    hooks: for_agents.HooksOfRun
    delegates: Annotated[bool, Field(description="Whether it has `delegate`.")]
    streams: Annotated[bool, Field(description="Whether its events are written for `conversations.events`.")]
    limits_cost: Annotated[bool, Field(description="Whether a budget needs the cost of each of its calls.")]
    seconds: Annotated[float | None, Field(description="The time that its budget leaves.")]


def endpoints_of(tx: Transaction, host: Row, run: Row, conversation: Row) -> list[Endpoint]:
    """A sub-agent whose definition names no model has its lead's."""
    model = conversation.model or definitions.find(tx, host, run.agent).model
    if not model and run.parent_id:
        lead = tx.db.get(stored.conversations, tx.db.get(stored.loops, run.parent_id).conversation_id)
        return endpoints_of(tx, host, tx.db.get(runs.runs, run.parent_id), lead)
    settings = kept_settings(tx, host)
    return providers.endpoints(settings, model, is_from_definition=not conversation.model)


def _within(own: list[str] | None, leads: list[str] | None) -> list[str] | None:
    """The globs of each that the other covers, and all that either takes away."""
    if own is None or leads is None:
        return leads if own is None else own
    pairs = ((one, other) for some, others in ((own, leads), (leads, own)) for one in some for other in others)
    shared = [one for one, other in pairs if not one.startswith("!") and fnmatchcase(one, other)]
    return list(dict.fromkeys([*shared, *(each for each in own + leads if each.startswith("!"))]))


def _loop_of(tx: Transaction, host: Row, run: Row) -> Row:
    if not tx.db.get(stored.loops, run.id):
        tx.db.insert(stored.loops, id=run.id, conversation_id=history.begin(tx, host.project_id, agent=run.agent).id)
    return tx.db.get(stored.loops, run.id)


@method("agents.endpoints", "reads")
def endpoints(call: Call, _: Params) -> list[Endpoint]:
    """For a conversation's host, before its first request: those that it is likely to call."""
    host = call.db.one(runs.HOST_BY_PROCESS, process=call.client.process)
    conversation = host and call.db.one(stored.BY_HOST, host_id=host.id)
    return providers.endpoints(Actor.of(call).settings(), conversation.model) if conversation else []


@method("agents.secret_names", "reads")
def secret_names(call: Call, _: Params) -> list[str]:
    """The variables that hold providers' keys, which a client redacts in what it sends to a conversation."""
    return providers.secret_names(Actor.of(call).settings())


class Open(Params):
    directory: Annotated[AbsolutePath, Field(description="Where the run works, which may be in a worktree.")]


@method("agents.open", "repeatable")
def open_loop(call: Call, params: Open) -> Terms:
    """For a host: all that a run of Roost's own agent needs."""
    (run, host), tx = calling_run(call.tx, Actor.of(call)), call.tx
    loop, definition = _loop_of(tx, host, run), definitions.find(tx, host, run.agent)
    conversation = call.db.get(stored.conversations, loop.conversation_id)
    above = (call.db.get(stored.loops, each.id) for each in Ancestry.of_run(call.db, run.id).runs[1:])
    lead: Any = next((each for each in above if each and each.tools is not None), None)
    tools = _within(definition.tools, lead and lead.tools)
    found = endpoints_of(tx, host, run, conversation)
    run = hosts.limit_mode(tx, run, definition.mode)
    step = definition.max_turns or kept_settings(tx, host).agent.max_iterations
    window = found[0].context_window
    call.db.update(stored.loops, loop, tools=tools, context_window=window, step=step, allowance=step)
    delegates = host.kind != "plan" and allows(tools, "delegate")
    system = prompts.system(
        tx,
        host,
        definition.model_copy(update={"tools": tools}),
        params.directory,
        workspace=authority.workspace_of(tx, run),
        replace=conversation.system,
        append=conversation.append_system,
        delegates=delegates,
    )
    if loop.output_schema:
        system += f"\n\nYour final answer must be JSON alone, which fits this JSON Schema:\n{loop.output_schema}"
    budget = budgets.Budget.of_run(tx, run.id)
    end = budget.deadline()
    return Terms(
        peer=Actor.of(call).peer().name,
        system=system,
        messages=history.read(call.db, conversation),
        endpoints=found,
        tools=toolset.terms(tx, host, run, tools),
        hooks=for_agents.hooks_of_run(tx, Actor.of(call), host, run),
        delegates=delegates,
        streams=host.kind == "conversation",
        limits_cost=budget.limits_cost(),
        seconds=end and end - tx.now,
    )


class Window(Params):
    tokens: Annotated[int, Field(ge=1, le=10**12)]


@method("agents.window", "repeatable")
def set_window(call: Call, params: Window) -> None:
    """For a host: the context window that its model has turned out to have, which decides when to compact."""
    run, host = calling_run(call.tx, Actor.of(call))
    call.db.update(stored.loops, _loop_of(call.tx, host, run), context_window=params.tokens)
