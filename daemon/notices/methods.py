"""Notices."""

from typing import Annotated

from pydantic import Field

from ...storage import notices as stored
from ...storage.database import Row
from ..call import Call
from ..table import Params, Result, Wait, method
from ..values import iso
from . import board
from .board import IDS


class Notice(Result):
    id: str
    kind: str
    text: str
    created_at: str


class ListNotices(Params):
    after: Annotated[str | None, Field(description="Only those posted after this one.")] = None
    wait: Wait = 0


class Acknowledge(Params):
    id: str


def _view(notice: Row) -> Notice:
    return Notice(id=IDS.show(notice.id), kind=notice.kind, text=notice.text, created_at=iso(notice.created_at))


@method("notices.list", "reads", in_client=True)
def notices(call: Call, params: ListNotices) -> list[Notice]:
    """What needs the person in this project, oldest first."""
    after = IDS.read(params.after) if params.after else 0
    found = [row for row in call.db.each(stored.OPEN, project_id=call.caller.project_id) if row.id > after]
    if not found:
        call.wait_for(board.POSTED)
    return [_view(notice) for notice in found]


@method("notices.ack", "repeatable", in_client=True)
def ack_notice(call: Call, params: Acknowledge) -> Notice:
    """Mark a notice as seen."""
    notice = call.db.get(stored.notices, IDS.read(params.id))
    if not notice or notice.project_id not in (None, call.caller.project_id):
        raise IDS.unknown(params.id)
    if notice.state == "open":
        board.close(call.tx, notice, "acknowledged")
    return _view(notice)
