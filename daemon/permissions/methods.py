"""Permissions."""

import os
from typing import Annotated

from pydantic import Field

from ...storage import permissions as stored
from ...storage.database import Row
from ..agent import skills
from ..awareness.paths import Paths
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..messaging import bulletins
from ..messaging.for_models import defuse
from ..notices.action import Action, Path
from ..runs.agents import calling_run
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from . import answers, authority, gating, questions
from .rules import Judgement, judge, screen


class Ask(Params):
    call: Annotated[str, Field(max_length=200, description="The host's id for the request. It is decided once.")]
    action: Action
    tool: Annotated[str, Field(max_length=1000, description="The agent's id for the call.")]
    grants: Annotated[str, Field(description="The agent's value of `ROOST_GRANTS`.")] = ""
    preview: Annotated[str, Field(max_length=10_000, description="More for the person to see, such as a diff.")] = ""
    reports: Annotated[
        bool,
        Field(description="The host passes on `warning`, and follows an edit or command with `permissions.ended`."),
    ] = False
    screened: Annotated[bool, Field(description="What it reads in a folder goes through `permissions.screen`.")] = False
    offered: Annotated[bool, Field(description="If not, the agent has called a tool that its terms withhold.")] = True
    wait: Wait = 0


class Answer(Result):
    allowed: bool
    reason: Annotated[str | None, Field(description="Why it is not.")] = None
    request: Annotated[str | None, Field(description="For a gated command: the grant to wait for.")] = None
    warning: Annotated[str, Field(description="Whose work it runs into.")] = ""


class CallEnded(Params):
    tool: str
    goes_on: Annotated[bool, Field(description="Its command was sent to the background.")] = False
    wrote: Paths = []
    directory: Annotated[Path | None, Field(description="With it, what the call wrote is recorded.")] = None


class Screen(Params):
    paths: list[Path]
    directory: Path


@method("permissions.ask", "repeatable")
def ask(call: Call, params: Ask) -> Answer | None:
    """For a host: whether its run's agent may do this. Null if the wait is over before the person has answered."""
    run, host = calling_run(call)
    if run.state != "running":
        return Answer(allowed=False, reason="the run is over")
    if not (request := call.db.one(stored.BY_CALL, run_id=run.id, call=params.call)):
        judged = _judge(call, host, run, params)
        if judged.is_free:
            return Answer(allowed=True)
        request = _decide(call, host, run, params, judged)
    if request.state == "asked":
        call.wait_for(questions.about(request.id))
        return None
    if request.state == "refused":
        return Answer(allowed=False, reason=request.reason)
    if params.reports and params.action.kind == "command":
        gating.begin(call, host, run, params.action, params.tool)
    grant = gating.take(call, host, run, params.action, params.tool, params.grants)
    return Answer(allowed=True, request=grant, warning=defuse(f"Roost: {request.warning}") if request.warning else "")


def _judge(call: Call, host: Row, run: Row, params: Ask) -> Judgement:
    rules = authority.rules_for(call.tx, host, run)
    if not params.offered:
        return Judgement(
            False, f"this agent, in {authority.mode_of(rules)} mode, does not have {params.action.subject}"
        )
    action, setting = params.action, authority.setting_of(call.tx, host, run)._replace(is_screened=params.screened)
    is_near = all(os.path.normpath(path).startswith(f"{setting.workspace}/") for path in action.paths)
    if action.kind == "read" and not is_near:
        setting = setting._replace(readable=tuple(skills.readable_folders(call.tx, host)))
    judged = call.tx.off_loop(judge, action, setting, *rules, key=params.call)
    if host.kind == "plan" and not (judged.is_free and action.kind == "read"):
        return Judgement(False, "planning only reads the workspace")
    return judged


def _decide(call: Call, host: Row, run: Row, params: Ask, judged: Judgement) -> Row:
    tx, action = call.tx, params.action
    check = None if judged.refusal or action.kind not in ("edit", "command") else gating.check(call, host, run, action)
    warning = " ".join(finding.text for finding in check.findings) if check else ""
    key = answers.key_of(
        action, authority.workspace_of(tx, run), Ancestry.of_host(call.db, host).outermost_host.workspace
    )
    shown = action.model_copy(
        update={"paths": [os.path.realpath(os.path.join(action.directory, each)) for each in action.paths]}
    )
    request = questions.record(
        tx, host, run, shown, params.preview, call=params.call, key=key, warning=warning or None, reason=judged.doubt
    )
    if judged.refusal:
        return questions.settle(tx, request, judged.refusal)
    if (earlier := answers.find(tx, host, key)) and not earlier.allowed:
        return questions.settle_by(tx, request, earlier)
    mode = authority.mode_of(authority.rules_for(tx, host, run))
    endangers = bool(check and check.verdict == "ask")
    if endangers or not (judged.allowed or earlier):
        if mode == "restricted":
            cause = judged.doubt or "no rule allows it"
            return questions.settle(tx, request, warning if endangers else f"{cause}, in restricted mode")
        return questions.put(tx, host, request)
    if warning and not params.reports:
        bulletins.tell(tx, Actor.of(call).peer(), "files", warning, wakes=False)
    if not judged.allowed:
        return questions.settle_by(tx, request, earlier)
    return questions.settle(
        tx, request, "the mode is unrestricted" if mode == "unrestricted" else "a rule allows it", allowed=True
    )


@method("permissions.ended", "changes")
def call_ended(call: Call, params: CallEnded) -> list[str]:
    """For a host: a call is over, and so is its grant or its question. Gives the files that it wrote."""
    run, host = calling_run(call)
    if (request := call.db.one(stored.BY_CALL, run_id=run.id, call=params.tool)) and request.state == "asked":
        questions.settle(call.tx, request, "the call was given up")
    written = gating.end(call, host, run, params.directory, params.tool, params.wrote) if params.directory else []
    gating.free(call.tx, run, params.tool, goes_on=params.goes_on)
    return written


@method("permissions.screen", "reads")
def screen_paths(call: Call, params: Screen) -> list[str]:
    """For a host: those of these files that neither the floor nor a deny rule keeps from being read."""
    run, host = calling_run(call)
    action, rules = Action(kind="read", **params.model_dump()), authority.rules_for(call.tx, host, run)
    return call.tx.off_loop(screen, action, authority.setting_of(call.tx, host, run), *rules, key="screen")
