"""What Roost itself tells a peer. It goes to the mailbox, so it reaches the peer however that reads its mail."""

from ...storage import messaging as stored
from ...storage import sessions
from ...storage.database import Row
from ..config.resolver import RESOLVER
from ..core.transaction import Transaction
from . import mailbox


def tell(tx: Transaction, peer: Row, topic: str, text: str, *, supersedes: bool = False, wakes: bool = True) -> None:
    """With `supersedes`, an earlier bulletin on this topic that has not been delivered expires.

    Without `wakes` it is only news, which an idle agent reads at its next turn.
    """
    settings = RESOLVER.of(tx.engine).resolve_kept(peer).in_force
    if settings and stored.unread_count(tx.db, peer.id) >= settings.sessions.communication.limits.max_unread:
        return
    sender = _roost(tx, peer)
    for earlier in tx.db.all(stored.UNREAD, peer_id=peer.id, after=0, topic=topic, held="") if supersedes else ():
        if earlier.sender_id == sender.id and earlier.state == "accepted":
            mailbox.advance(tx, earlier, "expire")
    depth = (peer.depth or 1) if wakes else None
    mailbox.store(tx, sender, peer, {"text": text, "topic": topic, "broadcast": 0, "depth": depth})


def _roost(tx: Transaction, neighbour: Row) -> Row:
    named = {"project_id": neighbour.project_id, "name": sessions.ROOST}
    if not tx.db.one(sessions.BY_NAME, **named):
        there = {"workspace": neighbour.workspace, "overrides": neighbour.overrides}
        tx.db.insert(sessions.peers, generated=False, seen_at=tx.now, **named, **there)
    return tx.db.one(sessions.BY_NAME, **named)
