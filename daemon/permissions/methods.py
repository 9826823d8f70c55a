"""Permissions. A host asks here before and after each tool call of its agent."""

from typing import Annotated

from pydantic import Field

from ...storage import permissions as stored
from ..awareness.paths import Paths
from ..core.call import Call
from ..core.table import Params, Result, method
from ..messaging.for_models import defuse
from ..notices.action import Action, Path
from ..runs.agents import calling_run
from ..sessions.actor import Actor
from . import authority, deciding, questions, tool_calls
from .deciding import Ask
from .rules import screen
from .tool_calls import HOST, ToolCall


class Answer(Result):
    allowed: bool
    reason: Annotated[str | None, Field(description="Why the action is not allowed.")] = None
    request: Annotated[str | None, Field(description="For a gated command: the grant to wait for.")] = None
    warning: Annotated[str, Field(description="A warning that says whose work the action runs into.")] = ""


class CallEnded(Params):
    tool: str
    goes_on: Annotated[bool, Field(description="Whether the call's command was sent to the background.")] = False
    wrote: Paths = []
    directory: Annotated[
        Path | None, Field(description="The call's directory. If it is given, what the call wrote is recorded.")
    ] = None


class Screen(Params):
    paths: list[Path]
    directory: Path


@method("permissions.ask", "repeatable")
def ask(call: Call, params: Ask) -> Answer | None:
    """For a host: ask whether a run's agent may do something. Null if the wait ends before the person answers."""
    tx, actor = call.tx, Actor.of(call)
    run, host = calling_run(tx, actor)
    if run.state != "running":
        return Answer(allowed=False, reason="the run is over")
    agent = deciding.agent_of(tx, actor, host, run, params.action.directory)
    request = tx.db.one(stored.BY_CALL, run_id=run.id, call=params.call)
    if not request:
        judged = deciding.judge(tx, host, run, params)
        if judged.is_free:
            return Answer(allowed=True)
        request = deciding.decide(tx, agent, host, run, params, judged, request_key=call.key)
    if request.state == "asked":
        call.wait_for(questions.about(request.id))
        return None
    if request.state == "refused":
        return Answer(allowed=False, reason=request.reason)
    grant = deciding.start(tx, agent, host, params)
    warning = defuse(f"Roost: {request.warning}") if request.warning else ""
    return Answer(allowed=True, request=grant.id if grant else None, warning=warning)


@method("permissions.ended", "changes")
def call_ended(call: Call, params: CallEnded) -> list[str]:
    """For a host: report that a tool call is over, which ends its grant or question. Return the files it wrote."""
    tx, actor = call.tx, Actor.of(call)
    run, host = calling_run(tx, actor)
    questions.withdraw_question_of_call(tx, run, params.tool)
    edited, was_command = [], False
    if params.directory:
        actor = deciding.agent_of(tx, actor, host, run, params.directory)
        edited, was_command = params.wrote, not params.wrote
    tool_call = ToolCall(params.tool, HOST)
    return tool_calls.finish(
        tx, actor, tool_call, was_command=was_command, edited=edited, goes_on=params.goes_on, request_key=call.key
    )


@method("permissions.screen", "reads")
def screen_paths(call: Call, params: Screen) -> list[str]:
    """For a host: return those of these files that neither the floor nor a deny rule keeps from being read."""
    run, host = calling_run(call.tx, Actor.of(call))
    action = Action(kind="read", paths=params.paths, directory=params.directory)
    rule_sets = authority.rules_for(call.tx, host, run)
    return call.tx.off_loop(screen, action, authority.surroundings_of(call.tx, host, run), *rule_sets, key="screen")
