"""A request's record, from the question to the person until it is settled."""

import shlex
from collections.abc import Iterable
from typing import Any, Literal

from ...peers.protocol.durations import span
from ...storage import permissions as stored
from ...storage import runs
from ...storage.database import Database, Row
from ..config.resolver import kept_settings
from ..core.lifecycle import Lifecycle
from ..core.transaction import Transaction
from ..notices import board
from ..notices.action import Action
from ..runs import hosts
from ..runs.models import IDS as RUN_IDS
from ..sessions.ancestry import Ancestry
from ..text.secrets import redact
from . import answers, authority, hints

LIFECYCLE = Lifecycle[Literal["asked", "allowed", "refused"]](
    {"allow": {"asked": "allowed"}, "refuse": {"asked": "refused"}}
)
KIND = "permission_asked"


def about(request_id: int) -> str:
    return f"permission:{request_id}"


def _in_words(action: Action) -> str:
    if action.kind == "command":
        return f"run this in {action.directory}:\n{action.subject}"
    verb = "use the tool" if action.kind == "tool" else action.kind
    return f"{verb} {', '.join(action.paths) or action.name}"


def record(tx: Transaction, host: Row, run: Row, action: Action, preview: str, **columns: Any) -> Row:
    """It is `asked` until it is settled. Nothing of it is stored with its secrets."""
    action = action.model_copy(update={"subject": redact(action.subject)})
    who = f"a sub-agent ({run.agent or RUN_IDS.show(run.id)})" if run.parent_id else run.runner
    lead = f", under {Ancestry.of_host(tx.db, host).outermost_host.peer}" if host.parent_run_id else ""
    subject = hosts.WORK.of(tx.engine)[host.kind].subject(tx, Ancestry.of_run(tx.db, run.id).ordered_run)
    text = f"{who}, on {subject}{lead}, asks to {_in_words(action)}"
    id = tx.db.insert(
        stored.permission_requests,
        run_id=run.id,
        state="asked",
        action=action.model_dump(),
        text=redact("\n".join(filter(None, (text, preview, columns["warning"])))),
        asked_at=tx.now,
        expires_at=tx.now + kept_settings(tx, host).permissions.wait_seconds,
        **columns,
    )
    return tx.db.get(stored.permission_requests, id)


def _way_through(request: Row, rules: Iterable[str] = ()) -> str:
    """An open request has a reason only if a deny rule may cover it, and then no rule that allows it can help."""
    if request.reason:
        return f"{request.reason}, so spell out its words and paths"
    options = " ".join(f"--allow {shlex.quote(rule)}" for rule in rules)
    return f"`{options or '--allow'}` or `permissions.allow` would let it through"


def put(tx: Transaction, host: Row, request: Row) -> Row:
    """A teammate's question goes wherever its lead's would."""
    if any(each.attended == 0 for each in Ancestry.of_host(tx.db, host).hosts):
        workspace = authority.workspace_of(tx, tx.db.get(runs.runs, request.run_id))
        # No rule outweighs a peer's work.
        rules = [] if request.warning else hints.suggest_rules(Action.model_validate(request.action), workspace)
        return settle(tx, request, f"there is nobody to ask; {_way_through(request, rules)}")
    board.post(tx, host.project_id, KIND, about(request.id), request.text)
    tx.after_commit(tx.engine.schedule, expire, request.expires_at)
    return request


def settle(tx: Transaction, request: Row, reason: str, *, allowed: bool = False) -> Row:
    state = LIFECYCLE.after(request.state, "allow" if allowed else "refuse", "the request")
    board.withdraw(tx, about(request.id))
    tx.wake(about(request.id))
    return tx.db.update(stored.permission_requests, request, state=state, reason=reason)


def decide_permission(tx: Transaction, request_id: int, approved: bool, scope: str = "once") -> None:
    request, reason = tx.db.get(stored.permission_requests, request_id), f"the person {_verb(approved)}"
    if scope != "once" and request.key:
        answers.keep(tx, request, scope, allowed=approved)
        reason += f", for the {scope}"
    settle(tx, request, reason, allowed=approved)


def _verb(approved: bool) -> str:
    return "approved" if approved else "refused"


def settle_by(tx: Transaction, request: Row, answer: Row) -> Row:
    reason = f"the person {_verb(answer.allowed)} it earlier, for the {answer.scope} ({answers.IDS.show(answer.id)})"
    return settle(tx, request, reason, allowed=answer.allowed)


def details_of_notice(db: Database, request_id: int) -> dict[str, Any]:
    request = db.get(stored.permission_requests, request_id)
    return {
        "run": RUN_IDS.show(request.run_id),
        "leads": [RUN_IDS.show(each.id) for each in Ancestry.of_run(db, request.run_id).runs[1:]],
        "action": request.action and Action.model_validate(request.action),
    }


def expire(tx: Transaction) -> None:
    for request in tx.db.all(stored.ASKED):
        if request.expires_at > tx.now:
            tx.after_commit(tx.engine.schedule, expire, request.expires_at)
            continue
        reason = f"nobody answered in {span(request.expires_at - request.asked_at + 0.5)}"
        text = f"Refused, because {reason}; {_way_through(request)}. {request.text}"
        settle(tx, request, reason)
        project_id = tx.db.one(runs.HOST_OF_RUN, id=request.run_id).project_id
        board.post(tx, project_id, "permission_unanswered", f"unanswered:{request.run_id}", text)


def withdraw_questions_of_run(tx: Transaction, run: Row) -> None:
    for request in tx.db.all(stored.ASKED):
        if request.run_id == run.id:
            settle(tx, request, "the run is over")
