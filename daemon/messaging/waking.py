"""Which messages start an agent's turn.

A message is one step deeper than the deepest that its sender was given since its user last spoke. Any chain of
agents that only answer each other therefore reaches the limit, whether it goes to and fro or round a ring.
"""

from ...storage import messaging as stored
from ...storage.messaging import WakeOutcome
from ...storage.sessions import PeerRecord
from ..config.resolver import RESOLVER
from ..core.transaction import Transaction
from ..notices import board
from ..sessions import directory


def is_automatic(tx: Transaction, peer: PeerRecord) -> bool:
    """Whether a peer's settings let mail start its turns."""
    settings = RESOLVER.of(tx.engine).resolve_kept(peer).in_force
    return settings is not None and settings.sessions.communication.idle_behavior == "auto"


def expected_outcome(
    tx: Transaction, sender: PeerRecord, recipient: PeerRecord, depth: int | None
) -> WakeOutcome | None:
    """Return the `wake` value for a new message to a model: why it has not started a turn yet. None if it is offline.

    `depth` counts the turns in a row that mail would then have started, and is None for mail that starts no turn. If
    the person must act for the message to be read, this posts a notice. The value becomes `woken` only later, once the
    message has started a turn.
    """
    settings = RESOLVER.of(tx.engine).resolve_kept(recipient).in_force
    limit = settings.sessions.communication.limits.max_auto_replies if settings else None
    if depth and limit and depth > limit:
        text = (
            f"Agents' messages have started {limit} turns in a row, so no more will wake {recipient.name} "
            f"(sessions.communication.limits.max_auto_replies). A prompt to it, or to {sender.name}, goes on."
        )
        board.post(tx, recipient.project_id, "reply_limit", _notice_about(recipient), text)
        return "limit"
    if recipient.phase != "idle":
        if not recipient.session:
            return None
        return "waiting" if recipient.phase == "waiting" else "busy"
    if not depth:
        return "broadcast"
    if is_automatic(tx, recipient):
        return "unreachable"
    text = f"{recipient.name} is idle and has mail, which it reads at your next prompt."
    board.post(tx, recipient.project_id, "mail_waiting", _notice_about(recipient), text)
    return "notify"


def begin_turn(tx: Transaction, peer: PeerRecord, depth: int | None) -> None:
    """Record that an agent's turn begins, for the limit on agents waking each other (`max_auto_replies`).

    `depth` counts the turns in a row that mail has started, and is None if the user started this one. Unread mail with
    a higher count is lowered to it. After a user's prompt, such mail counts from 1 again, except that mail which the
    limit held back starts no turn at all.
    """
    board.withdraw(tx, _notice_about(peer))
    directory.set_depth(tx, peer, depth)
    for message in stored.all_unread(tx.db, peer.id):
        if (message.depth or 0) > (depth or 0):
            new_depth = depth or (None if message.wake == "limit" else 1)
            stored.update(tx.db, message, stored.messages.values(depth=new_depth))


def _notice_about(peer: PeerRecord) -> str:
    """The subject under which the notice about a peer's waiting mail is posted and withdrawn."""
    return f"mail:{peer.id}"
