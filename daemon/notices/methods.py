"""Notices."""

from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import notices as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Params, Result, Wait, method
from ..core.values import iso
from ..sessions.actor import Actor
from . import board
from .action import Action
from .board import IDS


class Notice(Result):
    id: str
    kind: str
    text: str
    asks: Annotated[bool, Field(description="Whether it waits for approval.")]
    created_at: str
    run: Annotated[str | None, Field(description="For a permission: the run that asks.")] = None
    leads: Annotated[list[str], Field(description="The runs that this run is under, nearest first.")] = []
    action: Annotated[Action | None, Field(description="What it asks to do, with secrets redacted.")] = None


class ListNotices(Params):
    after: Annotated[str | None, Field(description="Only those posted after this one.")] = None
    wait: Wait = 0


class Acknowledge(Params):
    id: str


class Decide(Acknowledge):
    approve: bool
    scope: Annotated[
        Literal["once", "session", "project", "user"], Field(description="How long an answer about a permission holds.")
    ] = "once"


def _number(notice: Row) -> int:
    return int(notice.about.rpartition(":")[2])


def notice_view(call: Call, notice: Row) -> Notice:
    details = board.DETAILS.of(call.tx.engine).get(notice.kind)
    return Notice(
        id=IDS.show(notice.id),
        kind=notice.kind,
        asks=notice.kind in board.DECISIONS.of(call.tx.engine),
        text=notice.text,
        created_at=iso(notice.created_at),
        **(details(call.db, _number(notice)) if details else {}),
    )


@method("notices.list", "reads", in_client=True)
def notices(call: Call, params: ListNotices) -> list[Notice]:
    """What needs the person in this project, oldest first."""
    if not (found := open_after(call, params.after)):
        call.wait_for(board.POSTED)
    return found


def open_after(call: Call, id: str | None) -> list[Notice]:
    after = IDS.read(id) if id else 0
    found = [row for row in call.db.each(stored.OPEN, project_id=call.caller.project_id) if row.id > after]
    return [notice_view(call, notice) for notice in found]


def _refuse_a_model(call: Call) -> None:
    if model := Actor.of(call).model():
        raise RoostError("NOT_ALLOWED", f"Notices are for the person, and {model.name} is a model.")


def _for_the_person(call: Call, id: str) -> Row:
    _refuse_a_model(call)
    notice = call.db.get(stored.notices, IDS.read(id))
    if not notice or notice.project_id not in (None, call.caller.project_id):
        raise IDS.unknown(id)
    return notice


@method("notices.ack", "repeatable", in_client=True)
def ack_notice(call: Call, params: Acknowledge) -> Notice:
    """Mark a notice as seen. One that asks for approval stays until it is decided."""
    notice = _for_the_person(call, params.id)
    if notice.state == "open" and notice.kind in board.DECISIONS.of(call.tx.engine):
        raise RoostError("INVALID_STATE", f"{params.id} needs `roost notices approve {params.id}`, or `refuse`.")
    if notice.state == "open":
        board.close(call.tx, notice, "acknowledged")
    return notice_view(call, notice)


@method("notices.ack_all", "changes")
def ack_notices(call: Call, _: Params) -> list[Notice]:
    """Mark as seen all of this project's that ask nothing."""
    _refuse_a_model(call)
    found = [
        row
        for row in call.db.all(stored.OPEN, project_id=call.caller.project_id)
        if row.kind not in board.DECISIONS.of(call.tx.engine)
    ]
    for notice in found:
        board.close(call.tx, notice, "acknowledged")
    return [notice_view(call, notice) for notice in found]


@method("notices.decide", "changes", in_client=True)
def decide_notice(call: Call, params: Decide) -> Notice:
    """Approve or refuse what a notice asks."""
    notice = _for_the_person(call, params.id)
    if notice.state != "open" or notice.kind not in board.DECISIONS.of(call.tx.engine):
        raise RoostError("INVALID_STATE", f"{params.id} is not waiting for a decision.")
    board.close(call.tx, notice, "withdrawn")
    if params.scope == "once":
        board.DECISIONS.of(call.tx.engine)[notice.kind](call.tx, _number(notice), params.approve)
    elif notice.kind in board.LASTING_DECISIONS.of(call.tx.engine):
        board.LASTING_DECISIONS.of(call.tx.engine)[notice.kind](call.tx, _number(notice), params.approve, params.scope)
    else:
        raise RoostError("INVALID_PARAMS", f"{params.id} is not about a permission, so its answer holds only once.")
    return notice_view(call, notice)
