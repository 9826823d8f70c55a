"""Hooks around an agent's edits and shell commands."""

from ...peers.protocol import RoostError
from ..core.call import Call
from ..core.table import method
from ..messaging import system_mail
from ..messaging.for_models import defuse
from ..permissions import tool_calls
from ..permissions.tool_calls import ToolCall
from ..resources import dispatch, holders, requests
from ..resources.models import Request
from ..resources.views import request_view
from ..sessions.actor import Actor
from . import context, identity, transcripts, turns
from .models import AfterTool, AwaitGrant, BeforeTool, HookAnswer, Pending

_WAY_FORWARD = "Nothing was run. You can ask with send_peer_message too, or leave the decision to your user."


@method("hooks.before_tool", "repeatable")
def before_tool(call: Call, params: BeforeTool) -> HookAnswer:
    """Check a tool call that is about to be made, and ask for the resources that it needs."""
    actor = identity.enter(call.tx, Actor.of(call), params.agent)
    guarded = tool_calls.guard(call.tx, actor, params.paths, params.command, request_key=call.key)
    warning = defuse(f"Roost: {guarded.warning}") if guarded.warning else ""
    if guarded.endangers_work and not params.can_ask:
        return HookAnswer(verdict="deny", reason=f"{warning} {_WAY_FORWARD}")
    answer = HookAnswer(verdict="ask", reason=warning) if guarded.endangers_work else HookAnswer()
    if warning and params.can_warn:
        answer.context = warning
    elif warning:
        system_mail.tell(call.tx, actor.peer(), "files", warning, wakes=False)
    tool_call = ToolCall(params.tool, params.actor)
    try:
        request = tool_calls.start(call.tx, actor, tool_call, params.command or None, guarded.resources, params.grants)
    except RoostError as error:
        return _denied(error.message)
    if not request:
        return answer
    seconds = actor.settings().sessions.communication.resource_wait_timeout_ms / 1000
    if request.state == "waiting" or request.env:
        answer.pending = Pending(request=request.id, wait=min(seconds, params.patience))
    return answer


@method("hooks.grant", "repeatable")
def await_grant(call: Call, params: AwaitGrant) -> HookAnswer:
    """Wait for a gated call's grant. If the wait ends first the call is denied, and a retry keeps its place."""
    actor = identity.enter(call.tx, Actor.of(call), params.agent)
    try:
        found = requests.find(call.tx, params.request)
        if found.state == "waiting" and call.wait_for(dispatch.answered(found.id)):
            return _still_waiting(request_view(call.tx, found, actor.project))
        request = requests.stop_waiting(call.tx, actor, found)
        if found.state == "granted" and params.give_up:
            holders.release(call.tx, found)
    except RoostError as error:
        return _denied(error.message)
    return _granted(request) if request.state == "granted" else _still_waiting(request)


def _granted(request: Request) -> HookAnswer:
    """The answer for a granted request, which tells the model the values that came with the grant."""
    values = " ".join(f"{name}={value}" for name, value in request.env.items())
    return HookAnswer(context=f"Roost granted this command {values}." if values else "")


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
    """Record what a tool call wrote, end its grant, and return the mail that has come."""
    actor = identity.enter(call.tx, Actor.of(call), params.agent)
    has_own_session = identity.has_own_session(actor)
    needs_usage = has_own_session and turns.needs_usage_now(call.db, actor.peer())
    if needs_usage and (request := transcripts.request_reading(call.tx, params)):
        return request
    edited = [] if params.failed else params.paths
    tool_call = ToolCall(params.tool, params.actor)
    written = tool_calls.finish(
        call.tx,
        actor,
        tool_call,
        was_command=bool(params.command),
        edited=edited,
        goes_on=params.goes_on,
        request_key=call.key,
    )
    if has_own_session:
        transcripts.apply_reading(call.tx, actor, params)
        turns.note_tool_call(call.tx, actor, wrote=bool(written))
        if not params.actor:
            turns.set_phase(call.tx, actor, "working")
    if params.actor:  # A sub-agent's context is not the agent's, so it gets no mail.
        return HookAnswer()
    return context.answer_with_mail(call.tx, actor, params.readers, can_quote=params.can_quote)
