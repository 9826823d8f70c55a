"""The record of a permission request, from the question to the person until it is allowed or refused."""

import shlex
from collections.abc import Iterable
from typing import Literal

from ...peers.protocol.durations import span
from ...storage import permissions as stored
from ...storage import runs
from ...storage.database import Database
from ...storage.permissions import AnswerRecord, AnswerScope, PermissionRequestRecord, PermissionState, StoredAction
from ...storage.runs import HostRecord, RunRecord
from ..config.resolver import kept_settings
from ..core.lifecycle import Lifecycle
from ..core.transaction import Transaction
from ..notices import board
from ..notices.action import Action
from ..notices.models import Details
from ..runs.models import IDS as RUN_IDS
from ..runs.work import work_of
from ..sessions.ancestry import Ancestry
from ..text.secrets import redact
from . import answers, authority, hints

LIFECYCLE = Lifecycle[PermissionState]({"allow": {"asked": "allowed"}, "refuse": {"asked": "refused"}})
KIND = "permission_asked"
"""The kind of the notice that puts a question to the person."""


def about(request_id: int) -> str:
    """Return the subject of a request's notice, which is also the key that is woken when the request is settled."""
    return f"permission:{request_id}"


def _question(tx: Transaction, host: HostRecord, run: RunRecord, action: Action) -> str:
    """Say who asks, as part of which work, and what they ask to do."""
    who = f"a sub-agent ({run.agent or RUN_IDS.show(run.id)})" if run.parent_id else run.runner
    work = work_of(tx, host).subject(tx, Ancestry.of_run(tx.db, run.id).ordered_run)
    lead = f", under {Ancestry.of_host(tx.db, host).outermost_host.peer}" if host.parent_run_id else ""
    if action.kind == "command":
        what = f"run this in {action.directory}:\n{action.subject}"
    else:
        verb = "use the tool" if action.kind == "tool" else action.kind
        what = f"{verb} {', '.join(action.paths) or action.name}"
    return f"{who}, on {work}{lead}, asks to {what}"


def record(
    tx: Transaction,
    host: HostRecord,
    run: RunRecord,
    action: Action,
    *,
    call_id: str,
    key: str,
    preview: str,
    warning: str,
    doubt: str | None,
) -> PermissionRequestRecord:
    """Store a new request in the state `asked`, with its secrets redacted.

    `key` is from `answers.key_of`. `warning` says whose work the action runs into, and `doubt` names a deny rule that
    might cover the action.
    """
    action = action.model_copy(update={"subject": redact(action.subject)})
    paragraphs = (_question(tx, host, run, action), preview, warning)
    id = tx.db.insert(
        stored.permission_requests,
        run_id=run.id,
        call=call_id,
        state="asked",
        action=StoredAction(**action.model_dump()),
        key=key,
        text=redact("\n".join(filter(None, paragraphs))),
        warning=warning or None,
        reason=doubt,
        asked_at=tx.now,
        expires_at=tx.now + kept_settings(tx, host).permissions.wait_seconds,
    )
    return tx.db.require(stored.permission_requests, id)


def _advice(request: PermissionRequestRecord, rules: Iterable[str] = ()) -> str:
    """Tell the person how a request like this unanswered one could be allowed next time without a question."""
    # An open request has a reason only if a deny rule may cover it, and then no allow rule can help.
    if request.reason:
        return f"{request.reason}, so spell out its words and paths"
    options = " ".join(f"--allow {shlex.quote(rule)}" for rule in rules)
    return f"`{options or '--allow'}` or `permissions.allow` would let it through"


def ask_person(tx: Transaction, host: HostRecord, request: PermissionRequestRecord) -> PermissionRequestRecord:
    """Post a request as a notice. It is refused at once if nobody attends this host, or any host above it."""
    if any(each.attended is False for each in Ancestry.of_host(tx.db, host).hosts):
        workspace = authority.workspace_of(tx, tx.db.require(runs.runs, request.run_id))
        # No allow rule lets a call endanger a peer's work, so none is suggested for a request with such a warning.
        rules = [] if request.warning else hints.suggest_rules(Action.model_validate(request.action), workspace)
        return settle(tx, request, f"there is nobody to ask; {_advice(request, rules)}")
    board.post(tx, host.project_id, KIND, about(request.id), request.text)
    tx.after_commit(tx.engine.schedule, expire, request.expires_at)
    return request


def settle(
    tx: Transaction, request: PermissionRequestRecord, reason: str, *, allowed: bool = False
) -> PermissionRequestRecord:
    """Refuse or allow a request, withdraw its notice, and wake the host that waits for it."""
    state = LIFECYCLE.after(request.state, "allow" if allowed else "refuse", "the request")
    board.withdraw(tx, about(request.id))
    tx.wake(about(request.id))
    return tx.db.update(stored.permission_requests, request, state=state, reason=reason)


def decide_permission(
    tx: Transaction, request_id: int, approved: bool, scope: AnswerScope | Literal["once"] = "once"
) -> None:
    """Settle a request as the person has answered its notice, and keep the answer if it has a wider scope."""
    request, reason = tx.db.require(stored.permission_requests, request_id), f"the person {_verb(approved)}"
    if scope != "once" and answers.keep(tx, request, scope, allowed=approved):
        reason += f", for the {scope}"
    settle(tx, request, reason, allowed=approved)


def _verb(approved: bool) -> str:
    return "approved" if approved else "refused"


def settle_by(tx: Transaction, request: PermissionRequestRecord, answer: AnswerRecord) -> PermissionRequestRecord:
    """Settle a request by an answer that the person gave earlier."""
    reason = f"the person {_verb(answer.allowed)} it earlier, for the {answer.scope} ({answers.IDS.show(answer.id)})"
    return settle(tx, request, reason, allowed=answer.allowed)


def details_of_notice(db: Database, request_id: int) -> Details:
    """Return what a question's notice shows beside its text."""
    request = db.require(stored.permission_requests, request_id)
    return {
        "run": RUN_IDS.show(request.run_id),
        "leads": [RUN_IDS.show(each.id) for each in Ancestry.of_run(db, request.run_id).runs[1:]],
        "action": Action.model_validate(request.action) if request.action else None,
    }


def expire(tx: Transaction) -> None:
    """Refuse the requests that nobody has answered in time, tell the person, and set a timer for the others."""
    for request in tx.db.all(stored.ASKED):
        if request.expires_at > tx.now:
            tx.after_commit(tx.engine.schedule, expire, request.expires_at)
            continue
        reason = f"nobody answered in {span(request.expires_at - request.asked_at + 0.5)}"
        text = f"Refused, because {reason}; {_advice(request)}. {request.text}"
        settle(tx, request, reason)
        project_id = tx.db.require_one(runs.HOST_OF_RUN, id=request.run_id).project_id
        board.post(tx, project_id, "permission_unanswered", f"unanswered:{request.run_id}", text)


def withdraw_question_of_call(tx: Transaction, run: RunRecord, call_id: str) -> None:
    """Refuse a call's request if it is still open, because the agent has given the call up."""
    request = tx.db.one(stored.BY_CALL, run_id=run.id, call=call_id)
    if request and request.state == "asked":
        settle(tx, request, "the call was given up")


def withdraw_questions_of_run(tx: Transaction, run: RunRecord) -> None:
    """Refuse the open requests of a run that has ended."""
    for request in tx.db.all(stored.ASKED):
        if request.run_id == run.id:
            settle(tx, request, "the run is over")
