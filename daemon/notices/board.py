"""Posting notices and taking them down.

A notice is about one thing, and each thing has at most one. An acknowledged notice stays quiet for as long
as its text would be the same.
"""

from collections.abc import Callable
from typing import Any, Literal

from ...storage.database import Database, Row
from ...storage.notices import ABOUT, notices
from ...storage.sessions import projects
from ..core.transaction import Transaction
from ..core.values import Ids
from ..core.wiring import Slot

IDS = Ids("notice", "`roost notices` lists them.")
POSTED = "notices"

DECISIONS = Slot[dict[str, Callable[[Transaction, int, bool], None]]]()
"""By the kind of notice that asks for approval. Each gets the number that ends its `about`, and the answer."""
LASTING_DECISIONS = Slot[dict[str, Callable[[Transaction, int, bool, str], None]]]()
"""The same, for the kinds whose answer can hold more than once. Each gets its scope too."""
DETAILS = Slot[dict[str, Callable[[Database, int], dict[str, Any]]]]()
"""More fields of a notice, by its kind."""


def post(tx: Transaction, project_id: int | None, kind: str, about: str, text: str) -> None:
    """With no project, it is shown in all of them."""
    standing = tx.db.one(ABOUT, about=about)
    if standing and standing.text == text:
        return
    withdraw(tx, about)
    id = tx.db.insert(
        notices, project_id=project_id, kind=kind, about=about, state="open", created_at=tx.now, text=text
    )
    _announce(tx, "notice_posted", tx.db.get(notices, id))
    tx.wake(POSTED)


def withdraw(tx: Transaction, about: str) -> None:
    """Take down a notice whose cause has gone."""
    if standing := tx.db.one(ABOUT, about=about):
        close(tx, standing, "withdrawn")


def close(tx: Transaction, notice: Row, state: Literal["acknowledged", "withdrawn"]) -> None:
    tx.db.update(notices, notice, state=state)
    _announce(tx, f"notice_{state}", notice)


def _announce(tx: Transaction, event: str, notice: Row) -> None:
    project = notice.project_id and tx.db.get(projects, notice.project_id).name
    tx.emit(event, project, id=IDS.show(notice.id), kind=notice.kind)
