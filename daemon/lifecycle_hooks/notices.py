"""The notices that tell the person of a hook's problems. They set off no hook, or a failing one could loop."""

from ...storage.notices import ABOUT
from ..core.transaction import Transaction
from ..core.values import count
from ..notices import board
from ..sessions.hook_causes import unheard
from ..text import secrets

KIND = "hook"


def report_ending(
    tx: Transaction, project_id: int | None, name: str, event: str, failure: str | None, output: str
) -> None:
    """Tell the person that a hook has failed, or withdraw the notice once it is acknowledged and the hook works.

    While the notice stands, later failures post no other.
    """
    about = f"hook failed:{project_id or ''}:{name}"
    standing = tx.db.one(ABOUT, about=about)
    with unheard(tx):
        if failure and not standing:
            said = f"\n{secrets.redact(output.strip())}" if output.strip() else ""
            text = f"The hook {name} {failure}, on {event}. `roost hooks test {name}` tries it.{said}"
            board.post(tx, project_id, KIND, about, text)
        elif not failure and standing and standing.state != "open":
            board.withdraw(tx, about)


def report_overflow(tx: Transaction, project_id: int | None, name: str, dropped: int, max_queued: int) -> None:
    """Tell the person that a hook has missed events for being too far behind."""
    text = (
        f"The hook {name} fell more than {max_queued:,} events behind, "
        f"and has missed {count(dropped, 'event')} in all. "
        "Make it quicker, or narrow its `on` or `filter`. `roost events` still has them."
    )
    with unheard(tx):
        board.post(tx, project_id, KIND, f"hook overflowed:{project_id or ''}:{name}", text)
