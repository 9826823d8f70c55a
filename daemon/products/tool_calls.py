"""Hooks around an agent's edits and shell commands."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ..core.call import Call
from ..core.table import Wait, method
from ..messaging import system_mail
from ..messaging.for_models import defuse
from ..permissions import tool_calls
from ..permissions.tool_calls import ToolCall
from ..resources import dispatch, holders, requests
from ..resources.models import Request
from ..resources.views import request_view
from ..sessions.actor import Actor
from . import identity, steps, turns
from .models import AfterTool, BeforeTool, FromAgent, HookAnswer, Pending

_WAY_FORWARD = "Nothing was run. You can ask with send_peer_message too, or leave the decision to your user."


class AwaitGrant(FromAgent):
    request: str
    wait: Wait = 0
    give_up: Annotated[bool, Field(description="The call was cancelled, and will not be made.")] = False


@method("hooks.before_tool", "repeatable")
def before_tool(call: Call, params: BeforeTool) -> HookAnswer:
    """Check a call that is about to be made, and ask for the resources that it needs."""
    peer = identity.enter(call, params.agent)
    guarded = tool_calls.guard(call.tx, Actor.of(call), params.paths, params.command, request_key=call.key)
    warning = defuse(f"Roost: {guarded.warning}") if guarded.warning else ""
    if guarded.endangers_work and not params.can_ask:
        return HookAnswer(verdict="deny", reason=f"{warning} {_WAY_FORWARD}")
    answer = HookAnswer(verdict="ask", reason=warning) if guarded.endangers_work else HookAnswer()
    if warning and params.can_warn:
        answer.context = warning
    elif warning:
        system_mail.tell(call.tx, peer, "files", warning, wakes=False)
    tool_call = ToolCall(params.tool, params.actor)
    try:
        request = tool_calls.start(
            call.tx, Actor.of(call), tool_call, params.command or None, guarded.resources, params.grants
        )
    except RoostError as error:
        return _denied(error.message)
    if not request:
        return answer
    seconds = Actor.of(call).settings().sessions.communication.resource_wait_timeout_ms / 1000
    if request.state == "waiting" or request.env:
        answer.pending = Pending(request=request.id, wait=min(seconds, params.patience))
    return answer


@method("hooks.grant", "repeatable")
def await_grant(call: Call, params: AwaitGrant) -> HookAnswer:
    """Wait for a gated call's grant. If the wait ends first the call is denied, and a retry keeps its place."""
    identity.enter(call, params.agent)
    try:
        found = requests.find(call.tx, params.request)
        if found.state == "waiting" and call.wait_for(dispatch.answered(found.id)):
            return _still_waiting(request_view(call.tx, found, call.caller.project))
        request = requests.stop_waiting(call.tx, Actor.of(call), found)
        if found.state == "granted" and params.give_up:
            holders.release(call.tx, found)
    except RoostError as error:
        return _denied(error.message)
    return _granted(request) if request.state == "granted" else _still_waiting(request)


def _granted(request: Request) -> HookAnswer:
    values = " ".join(f"{name}={value}" for name, value in request.env.items())
    return HookAnswer(context=values and f"Roost granted this command {values}.")


def _still_waiting(request: Request) -> HookAnswer:
    return _denied(
        f"this command takes turns at {', '.join(request.resources)}, and its turn has not come: "
        f"{request.reason or 'it was given up'}. Nothing was run. Run the same command again to go on waiting; "
        "it keeps its place."
    )


def _denied(reason: str) -> HookAnswer:
    return HookAnswer(verdict="deny", reason=defuse(f"Roost: {reason}"))


@method("hooks.after_tool", "repeatable")
def after_tool(call: Call, params: AfterTool) -> HookAnswer:
    """Record what a call wrote, end its grant, and give the mail that has come."""
    peer = identity.enter(call, params.agent)
    is_own = steps.is_own_session(call)
    if is_own and turns.needs_reading(call, peer) and (request := steps.unread_transcript(call, params)):
        return request
    edited = [] if params.failed else params.paths
    tool_call = ToolCall(params.tool, params.actor)
    written = tool_calls.finish(
        call.tx,
        Actor.of(call),
        tool_call,
        was_command=bool(params.command),
        edited=edited,
        goes_on=params.goes_on,
        request_key=call.key,
    )
    if is_own:
        steps.charge(call, peer, params)
        turns.note_tool_call(call, peer, wrote=bool(written))
        if not params.actor:
            steps.set_phase(call, "working")
    return HookAnswer() if params.actor else steps.with_mail(call, params)
