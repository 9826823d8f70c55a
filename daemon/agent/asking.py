"""Beginning and stopping a conversation's requests."""

import json
from collections.abc import Hashable
from typing import Annotated, Any

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import conversations as stored
from ...storage import goals, runs, sessions
from ...storage.database import Row
from ...storage.runs import OWN_RUNNER
from ..config.schema import Budget
from ..core.call import Call
from ..core.table import Result, Wait, method
from ..goals import stopping
from ..messaging import for_models, mailbox, waking
from ..runs import budgets, hosts
from ..runs.limits import free_threads, limits_of
from ..runs.models import IDS
from ..sessions.actor import Actor
from . import answers, terms, work
from .conversations import NameConversation, Text, own


class Abort(NameConversation):
    run: Annotated[str | None, Field(description="Only if it is this one.")] = None


class Send(NameConversation):
    text: Text
    budget: Annotated[Budget | None, Field(description="For this request, instead of `agent.budget.*`.")] = None
    output_schema: Annotated[dict[str, Any] | None, Field(description="A JSON Schema that the answer must fit.")] = None


class Sent(Result):
    run: str
    steered: Annotated[bool, Field(description="It joined the request that is running, whose terms hold.")]


class AwaitMail(NameConversation):
    wait: Wait = 0


def _hand_over_recovered(call: Call, host: Row) -> None:
    """The sender has recovered and resumed a goal that Roost's own agent was working on."""
    goal = call.db.one(goals.ACTIVE_OF, peer_id=Actor.of(call).peer().id)
    is_free = not call.db.one(goals.ACTIVE_OF, peer_id=host.peer_id)
    if goal and is_free and not goal.host_id and call.db.one(stored.OF_GOAL, goal_id=goal.id):
        stopping.hand_over(call.tx, Actor.of(call), goal, host.peer_id)


def _open(call: Call, id: str) -> tuple[Row, Row]:
    conversation, host = own(call, id)
    if not host:
        raise RoostError("INVALID_STATE", f"{id} is not open, or its host has died. Resume it.")
    return conversation, host


def _begin(call: Call, conversation: Row, host: Row, schema: str | None = None, **columns: Any) -> int:
    run_id = hosts.start_run(call.tx, host, 1, OWN_RUNNER, agent=conversation.agent, **columns)
    call.db.insert(stored.loops, id=run_id, conversation_id=conversation.id, output_schema=schema)
    return run_id


@method("conversations.send", "changes")
def send(call: Call, params: Send) -> Sent:
    """Begin a request. If one is running, the text reaches it at its next tool boundary instead."""
    conversation, host = _open(call, params.id)
    schema = None if params.output_schema is None else json.dumps(params.output_schema)
    if schema:
        call.tx.off_loop(answers.check_schema, schema)
    call.db.insert(stored.inputs, conversation_id=conversation.id, text=params.text)
    if running := work.listening_run(call.tx, host):
        return Sent(run=IDS.show(running.id), steered=True)
    if not free_threads(call.db, host, limits_of(call.tx, host)):
        raise RoostError("BUDGET_EXHAUSTED", "teams.max_machine_threads are all in use. Try again later.")
    _hand_over_recovered(call, host)
    budget = (params.budget or Budget()).model_dump(exclude_none=True)
    if Actor.of(call).model():
        configured = Actor.of(call).given_settings().agent.budget
        budget = {name: min(value, getattr(configured, name) or value) for name, value in budget.items()}
    waking.begin_turn(call.tx, call.db.one(sessions.BY_ID, id=host.peer_id), None)
    run_id = _begin(call, conversation, host, schema, budget=budget)
    if budgets.Budget.of_run(call.tx, run_id).limits_cost():
        terms.endpoints_of(call.tx, host, call.db.get(runs.runs, run_id), conversation)
    return Sent(run=IDS.show(run_id), steered=False)


@method("conversations.wake", "changes")
def wake(call: Call, params: AwaitMail) -> str | None:
    """Begin a request once the agent is idle and mail calls for one. Gives its run, or null if the wait is over first.

    It goes on with the last request's budget.
    """
    conversation, host = _open(call, params.id)
    peer = call.db.one(sessions.BY_ID, id=host.peer_id)
    keys: list[Hashable] = [hosts.changes(host.id), mailbox.arrivals(host.peer_id)]
    if not call.db.one(runs.UNFINISHED, host_id=host.id) and waking.is_automatic(call.tx, peer):
        if not free_threads(call.db, host, limits_of(call.tx, host)):
            keys.append(hosts.THREADS)
        elif prompt := for_models.nudge_for(call.tx, peer, ["nudge"]):
            last = call.db.one(stored.LAST_RUN, id=conversation.id, host_id=host.id)
            columns = {"budget": last.budget, "spent_before": budgets.total_spent(call.tx, last)} if last else {}
            call.db.insert(stored.inputs, conversation_id=conversation.id, text=prompt)
            return IDS.show(_begin(call, conversation, host, **columns))
    call.wait_for(*keys)
    return None


@method("conversations.abort", "changes")
def abort(call: Call, params: Abort) -> None:
    """Stop the request that is running, with its sub-agents and commands. The agent's goal is paused."""
    run = (host := own(call, params.id)[1]) and work.listening_run(call.tx, host)
    if run and params.run in (None, IDS.show(run.id)):
        work.interrupt(call, host, run)
