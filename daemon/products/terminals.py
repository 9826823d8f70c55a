"""Products whose terminals share one process, which says nothing when a terminal closes or is cleared.

It drops a conversation a minute after its terminal has gone, unless a turn starts meanwhile. So when the terminal
that a session probably belongs to dies, the session gets no automatic turn until that minute has told.
"""

import contextlib
from functools import partial

import psutil

from ...peers.protocol.products import PRODUCTS
from ...storage import products as stored
from ...storage import sessions, usage
from ...storage.database import Row
from ..core import processes
from ..core.call import Call
from ..core.transaction import Transaction

DOUBT_SECONDS = 75


def phase_changes(peer_id: int) -> tuple[str, int]:
    """Woken when an agent may have become ready for an automatic turn."""
    return ("phase", peer_id)


def likely(program: str, workspace: str, before: float) -> str | None:
    """Blocks. The last of the product's terminals to have opened in this workspace before that time."""
    found = []
    shared = PRODUCTS[program].shared_process
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            # psutil's `terminal()` knows only the terminals that existed when it was first asked.
            is_terminal = process.name() == program and not (shared and shared.server_argument in process.cmdline())
            if is_terminal and f"{process.cwd()}/".startswith(f"{workspace}/"):
                found.append((processes.started_at(process), process.pid))
    earlier = [each for each in found if each[0] <= before]
    return processes.identify(max(earlier)[1]) if earlier else None


def watch(tx: Transaction, peer: Row, terminal: str) -> None:
    tx.after_commit(tx.engine.when_dead, terminal, _doubt, peer.id, peer.session)


def _doubt(tx: Transaction, peer_id: int, session: str) -> None:
    if tx.db.get(sessions.peers, peer_id).session == session:
        tx.db.update(stored.progress, tx.db.get(stored.progress, peer_id), doubted_until=tx.now + DOUBT_SECONDS)


def is_in_doubt(tx: Transaction, progress: Row) -> bool:
    if is_doubted := (progress.doubted_until or 0) > tx.now:
        tx.after_commit(tx.engine.schedule, partial(_look_again, peer_id=progress.id), progress.doubted_until)
    return is_doubted


def _look_again(tx: Transaction, peer_id: int) -> None:
    tx.wake(phase_changes(peer_id))


def cleared(call: Call, product: str, at: float) -> Row:
    """The peer whose conversation was cleared at that time, if only one can be meant."""

    def may_be(peer: Row) -> bool:
        turn = call.db.get(usage.turns, call.db.get(stored.progress, peer.id).turn_id)
        was_there = peer.kind == product and peer.seen_at <= at if peer.session else peer.seen_at >= at
        return was_there and not (turn and turn.began_at > at)

    ids = call.db.values(stored.PEERS_IN, product=product, workspace=call.caller.workspace)
    found = [peer for id in ids if may_be(peer := call.db.one(sessions.BY_ID, id=id))]
    return found[0] if len(found) == 1 else None
