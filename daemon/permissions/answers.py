"""Answers that hold beyond one request, and the log of decisions."""

import hashlib
import json
import os
from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import permissions as stored
from ...storage import runs
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.transaction import Transaction
from ..core.values import Ids, iso
from ..notices.action import Action
from ..runs.models import IDS as RUN_IDS
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from .floor import is_inside

IDS = Ids("answer", "`roost permissions` lists them.")


class KeptAnswer(Result):
    id: str
    allowed: bool
    scope: Literal["session", "project", "user"]
    action: Action
    at: str


class Decision(Result):
    at: str
    run: str
    allowed: bool
    reason: str | None
    action: Action | None


class NameAnswer(Params):
    id: str


class ReadLog(Params):
    limit: Annotated[int, Field(ge=1, le=10_000, description="How many of the latest.")] = 100


def key_of(action: Action, workspace: str, checkout: str) -> str:
    """What an answer is about: these very paths, or this very line in this folder of a workspace.

    A path in a worktree stands for the same one in the `checkout` that the work began in.
    """
    workspace = os.path.realpath(workspace)

    def placed(path: str, base: str) -> str:
        real = os.path.realpath(os.path.join(action.directory, path))
        return os.path.join(base, os.path.relpath(real, workspace)) if is_inside(real, workspace) else real

    about = sorted(placed(path, checkout) for path in action.paths) or [action.name, placed(".", "")]
    return hashlib.sha256(
        json.dumps([action.kind, action.kind == "command" and action.subject, about]).encode()
    ).hexdigest()


def _session(tx: Transaction, host: Row) -> int:
    return Ancestry.of_host(tx.db, host).outermost_host.id


def find(tx: Transaction, host: Row, key: str) -> Row:
    """A refusal wins."""
    found = tx.db.all(stored.ANSWERS_TO, key=key, project_id=host.project_id, host_id=_session(tx, host))
    return min(found, key=lambda answer: answer.allowed, default=None)


def keep(tx: Transaction, request: Row, scope: str, *, allowed: bool) -> None:
    host = tx.db.one(runs.HOST_OF_RUN, id=request.run_id)
    tx.db.insert(
        stored.permission_answers,
        scope=scope,
        project_id=None if scope == "user" else host.project_id,
        host_id=_session(tx, host) if scope == "session" else None,
        key=request.key,
        action=request.action,
        allowed=allowed,
        at=tx.now,
    )


def _view(answer: Row) -> KeptAnswer:
    action = Action.model_validate(answer.action)
    return KeptAnswer(
        id=IDS.show(answer.id), allowed=answer.allowed, scope=answer.scope, action=action, at=iso(answer.at)
    )


def _require_person(call: Call) -> None:
    if model := Actor.of(call).model():
        raise RoostError("NOT_ALLOWED", f"Permissions are for the person, and {model.name} is a model.")


@method("permissions.list", "reads", in_client=True)
def permission_answers(call: Call, _: Params) -> list[KeptAnswer]:
    """The answers that still hold in this project."""
    _require_person(call)
    return [_view(each) for each in call.db.each(stored.ANSWERS_IN, project_id=call.caller.project_id)]


@method("permissions.revoke", "changes", in_client=True)
def revoke_answer(call: Call, params: NameAnswer) -> KeptAnswer:
    """Take an answer back, so that its question is asked again."""
    _require_person(call)
    answer = call.db.get(stored.permission_answers, IDS.read(params.id))
    if not answer or answer.revoked_at or answer.project_id not in (None, call.caller.project_id):
        raise IDS.unknown(params.id)
    return _view(call.db.update(stored.permission_answers, answer, revoked_at=call.tx.now))


@method("permissions.log", "reads", in_client=True)
def permission_log(call: Call, params: ReadLog) -> list[Decision]:
    """This project's decisions, oldest first, but for what needs no permission."""
    _require_person(call)
    return [
        Decision(
            at=iso(each.asked_at),
            run=RUN_IDS.show(each.run_id),
            allowed=each.state == "allowed",
            reason=each.reason,
            action=each.action and Action.model_validate(each.action),
        )
        for each in reversed(call.db.all(stored.DECIDED, project_id=call.caller.project_id, limit=params.limit))
    ]
