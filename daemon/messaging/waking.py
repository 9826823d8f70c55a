"""Which messages start an agent's turn.

A message is one step deeper than the deepest that its sender was given since its user last spoke. Any chain of
agents that only answer each other therefore reaches the limit, whether it goes to and fro or round a ring.
"""

from ...storage import messaging as stored
from ...storage.database import Row
from ...storage.sessions import peers
from ..config.resolver import RESOLVER
from ..core.transaction import Transaction
from ..notices import board
from .models import Wake


def is_automatic(tx: Transaction, peer: Row) -> bool:
    settings = RESOLVER.of(tx.engine).resolve_kept(peer).in_force
    return bool(settings) and settings.sessions.communication.idle_behavior == "auto"


def outlook(tx: Transaction, sender: Row, recipient: Row, depth: int | None) -> Wake | None:
    """What a new message to a model can expect. It becomes `woken` only when it has started a turn."""
    limit = (settings := RESOLVER.of(tx.engine).resolve_kept(recipient).in_force) and (
        settings.sessions.communication.limits.max_auto_replies
    )
    if depth and limit and depth > limit:
        text = (
            f"Agents' messages have started {limit} turns in a row, so no more will wake {recipient.name} "
            f"(sessions.communication.limits.max_auto_replies). A prompt to it, or to {sender.name}, goes on."
        )
        board.post(tx, recipient.project_id, "reply_limit", _about(recipient), text)
        return "limit"
    if recipient.phase != "idle":
        return recipient.session and ("waiting" if recipient.phase == "waiting" else "busy")
    if not depth:
        return "broadcast"
    if is_automatic(tx, recipient):
        return "unreachable"
    text = f"{recipient.name} is idle and has mail, which it reads at your next prompt."
    board.post(tx, recipient.project_id, "mail_waiting", _about(recipient), text)
    return "notify"


def begin_turn(tx: Transaction, peer: Row, depth: int | None) -> None:
    """`depth` is that of the mail that starts it, or None for its user. Mail that was held back goes no deeper."""
    board.withdraw(tx, _about(peer))
    tx.db.update(peers, peer, depth=depth)
    tx.written.pop(peer.id, None)
    for message in tx.db.all(stored.UNREAD, peer_id=peer.id, after=0, topic=None, held=""):
        if (message.depth or 0) > (depth or 0):
            tx.db.update(stored.messages, message, depth=depth or (None if message.wake == "limit" else 1))


def _about(peer: Row) -> str:
    return f"mail:{peer.id}"
