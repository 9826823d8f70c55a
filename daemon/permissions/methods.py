"""Permissions."""

from typing import Annotated, Literal

from pydantic import Field

from ...storage import permissions as stored
from ...storage import runs
from ...storage.database import Row
from ..call import Call
from ..lifecycle import Lifecycle
from ..messaging import bulletins
from ..notices import board
from ..runs import hosts
from ..runs.agents import calling_run
from ..sessions.directory import acting_peer
from ..table import Params, Result, Wait, method
from ..transaction import Transaction
from ..values import span
from . import authority, gating
from .rules import Action, Rules, judge

LIFECYCLE = Lifecycle[Literal["asked", "allowed", "refused"]](
    {"allow": {"asked": "allowed"}, "refuse": {"asked": "refused"}}
)


class Ask(Params):
    call: Annotated[str, Field(max_length=200, description="The host's id for the request. It is decided once.")]
    action: Action
    tool: Annotated[str, Field(max_length=1000, description="The agent's id for the call.")]
    grants: Annotated[str, Field(description="The agent's value of `ROOST_GRANTS`.")] = ""
    wait: Wait = 0


class Answer(Result):
    allowed: bool
    reason: Annotated[str | None, Field(description="Why it is not.")] = None
    request: Annotated[str | None, Field(description="For a gated command: the grant to wait for.")] = None


class CallEnded(Params):
    tool: str
    goes_on: Annotated[bool, Field(description="Its command was sent to the background.")] = False


def _about(request_id: int) -> str:
    return f"permission:{request_id}"


def _in_words(action: Action) -> str:
    if action.kind == "command":
        return f"run this in {action.directory}:\n{action.subject}"
    verb = "use the tool" if action.kind == "tool" else action.kind
    return f"{verb} {', '.join(action.paths) or action.name}"


@method("permissions.ask", "repeatable")
def ask(call: Call, params: Ask) -> Answer | None:
    """For a host: whether its run's agent may do this. Null if the wait is over before the person has answered."""
    run, host = calling_run(call)
    if run.state != "running":
        return Answer(allowed=False, reason="the run is over")
    if not (request := call.db.one(stored.BY_CALL, run_id=run.id, call=params.call)):
        rules, only_reads = authority.rules_for(call.tx, host), host.kind == "plan"
        rules = [Rules((), each.deny) for each in rules] if only_reads else rules
        judged = call.off_loop(judge, params.action, authority.workspace_of(call.tx, run), *rules, key=params.call)
        if only_reads and not (judged.allowed and params.action.kind == "read"):
            return Answer(allowed=False, reason="planning only reads the workspace")
        check = gating.check(call, host, run, params.action)
        found = " ".join(finding.text for finding in check.findings)
        if judged.allowed and check.verdict != "ask":
            if found:
                bulletins.tell(call.tx, acting_peer(call), "files", found, wakes=False)
            return _allow(call, host, run, params)
        request = _record(call.tx, host, run, params, judged.denied_by, found)
    if request.state == "asked":
        call.wait_for(_about(request.id))
        return None
    return (
        _allow(call, host, run, params) if request.state == "allowed" else Answer(allowed=False, reason=request.reason)
    )


def _allow(call: Call, host: Row, run: Row, params: Ask) -> Answer:
    return Answer(allowed=True, request=gating.take(call, host, run, params.action, params.tool, params.grants))


@method("permissions.ended", "repeatable")
def call_ended(call: Call, params: CallEnded) -> None:
    """For a host: a call that was given a `request` is over, and so is its grant."""
    gating.free(call.tx, calling_run(call)[0], params.tool, goes_on=params.goes_on)


def _record(tx: Transaction, host: Row, run: Row, params: Ask, denied_by: str | None, found: str) -> Row:
    seconds = tx.engine.config.resolve_kept(host).settings.permissions.wait_seconds
    text = f"{run.runner}, on {hosts.WORK[host.kind].subject(tx, run)}, asks to {_in_words(params.action)}"
    text += found and f"\n{found}"
    asked = {"run_id": run.id, "call": params.call, "text": text, "asked_at": tx.now, "expires_at": tx.now + seconds}
    request = tx.db.get(stored.permission_requests, tx.db.insert(stored.permission_requests, state="asked", **asked))
    if denied_by:
        return _settle(tx, request, f"permissions.deny has the rule {denied_by!r}")
    board.post(tx, host.project_id, "permission_asked", _about(request.id), text)
    tx.after_commit(tx.engine.schedule, expire, request.expires_at)
    return request


def _settle(tx: Transaction, request: Row, refusal: str | None) -> Row:
    state = LIFECYCLE.after(request.state, "refuse" if refusal else "allow", "the request")
    board.withdraw(tx, _about(request.id))
    tx.wake(_about(request.id))
    return tx.db.update(stored.permission_requests, request, state=state, reason=refusal)


def _decided(tx: Transaction, request_id: int, approved: bool) -> None:
    _settle(tx, tx.db.get(stored.permission_requests, request_id), None if approved else "the person refused")


board.DECISIONS["permission_asked"] = _decided


def expire(tx: Transaction) -> None:
    for request in tx.db.all(stored.ASKED):
        if request.expires_at > tx.now:
            tx.after_commit(tx.engine.schedule, expire, request.expires_at)
            continue
        reason = f"nobody answered in {span(request.expires_at - request.asked_at + 0.5)}"
        _settle(tx, request, reason)
        text = f"Refused, because {reason}; `--allow` or `permissions.allow` would let it through. {request.text}"
        project_id = tx.db.one(runs.HOST_OF_RUN, id=request.run_id).project_id
        board.post(tx, project_id, "permission_unanswered", f"unanswered:{request.run_id}", text)


def _when_agent_ends(tx: Transaction, run: Row) -> None:
    for request in tx.db.all(stored.ASKED):
        if request.run_id == run.id:
            _settle(tx, request, "the run is over")


hosts.WHEN_AGENT_ENDS.append(_when_agent_ends)
