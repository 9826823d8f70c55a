"""A conversation's messages."""

from typing import Any

from ...peers.protocol.wording import headline
from ...storage import conversations as stored
from ...storage.database import Database, Row
from ..core.transaction import Transaction


def begin(tx: Transaction, project_id: int, **columns: Any) -> Row:
    id = tx.db.insert(stored.conversations, project_id=project_id, after_id=0, updated_at=tx.now, **columns)
    return tx.db.get(stored.conversations, id)


def read(db: Database, conversation: Row) -> list[dict[str, Any]]:
    return [row.body for row in db.each(stored.MESSAGES, id=conversation.id, after=conversation.after_id)]


def add(tx: Transaction, conversation: Row, messages: list[dict[str, Any]], *, replace: bool = False) -> Row:
    """What is replaced stays on disk, and is no longer read."""
    if not messages:
        return conversation
    columns = {"after_id": tx.db.value(stored.LAST_MESSAGE) or 0, "context_tokens": None} if replace else {}
    rows = [{"conversation_id": conversation.id, "body": message} for message in messages]
    tx.db.insert_many(stored.messages, rows)
    title = conversation.title or headline(messages[0]["text"])
    return tx.db.update(stored.conversations, conversation, title=title, updated_at=tx.now, **columns)
