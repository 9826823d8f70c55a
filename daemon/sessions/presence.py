"""Sessions begin, and end by goodbye, release or the death of their process. Nothing else ends one."""

from collections.abc import Callable
from typing import Literal

from ...peers.protocol import RoostError, places
from ...storage import sessions as stored
from ...storage.database import Row
from ...storage.names import NAMES_IN_USE
from ..core import processes
from ..core.call import Call, Caller
from ..core.log import log
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..text import names
from . import directory
from . import hook_causes as causes
from .actor import Actor
from .models import SessionKind

Reason = Literal["goodbye", "died", "released"]

WHEN_SESSION_ENDS = Slot[list[Callable[[Transaction, Row], None]]]()
"""Other capabilities let go here of what the session held. They get the peer as it was."""


def choose_peer(call: Call, kind: SessionKind, name: str | None, *, exact: bool) -> Row:
    """For a new session: by the name that was given, or else the configured alias, or else a generated one."""
    if wanted := name or Actor.of(call).settings().sessions.communication.alias:
        return claim_name(call, wanted, exact=exact and bool(name))
    return generate_peer(call, kind)


def claim_name(call: Call, name: str, *, exact: bool) -> Row:
    """A peer that no session holds: the one of that name, or unless `exact`, a numbered one."""
    caller = Actor.of(call).bound_caller()
    for offer in names.numbered(name):
        peer = directory.act_for(call.tx, caller, offer)
        if peer.session and not processes.is_alive(peer.process):
            end_session(call.tx, peer, "died")
            peer = directory.act_for(call.tx, caller, offer)
        if not peer.session:
            return peer
        if exact:
            raise RoostError(
                "NAME_IN_USE",
                f"{peer.name} is held by a session in {peer.workspace} (pid {processes.pid_of(peer.process)}). "
                f"Choose another name, or end that session with `roost peers release {peer.name}`.",
            )
    raise AssertionError("names never run out")


def generate_peer(call: Call, kind: SessionKind) -> Row:
    """A peer named like `terminal-main`. An earlier one is used again only if nothing of it would be inherited."""
    place = places.locate(call.caller.workspace)
    name = f"{kind}-{names.slug(place.branch() or place.title, 'here')}"
    return unused_peer(call.tx, Actor.of(call).bound_caller(), name)


def unused_peer(tx: Transaction, there: Caller, name: str) -> Row:
    in_use = {used.lower() for used in tx.db.values(NAMES_IN_USE, project_id=there.project_id, start=name)}
    free = next(offer for offer in names.numbered(name) if offer.lower() not in in_use)
    return directory.act_for(tx, there, free, generated=True)


def begin_session(tx: Transaction, peer: Row, session: str, process: str, kind: SessionKind) -> Row:
    phase = "working" if kind in ("lead", "worker", "task") else "idle"
    peer = tx.db.update(stored.peers, peer, session=session, process=process, kind=kind, phase=phase, seen_at=tx.now)
    directory.announce(tx, "session_peer_joined", peer)
    tx.after_commit(tx.engine.when_dead, process, end_sessions_of, process)
    tx.after_commit(log.info, "%s@%s joined (pid %d)", peer.name, peer.project, processes.pid_of(process))
    return peer


def end_session(tx: Transaction, peer: Row, reason: Reason) -> Row:
    ended = tx.db.update(
        stored.peers, peer, session=None, process=None, kind=None, phase=None, doing=None, shared=None, seen_at=tx.now
    )
    with causes.unheard(tx, bool(peer.process) and causes.is_known(tx, peer.process)):
        directory.announce(tx, "session_peer_left", ended, reason=reason)
    tx.after_commit(log.info, "%s@%s left (%s)", peer.name, peer.project, reason)
    for let_go in WHEN_SESSION_ENDS.of(tx.engine):
        let_go(tx, peer)
    return ended


def end_sessions_of(tx: Transaction, process: str, reason: Reason = "died") -> None:
    for peer in tx.db.all(stored.BY_PROCESS, process=process):
        end_session(tx, peer, reason)


def recover_sessions(tx: Transaction) -> None:
    """At start: sessions outlive a daemon, unless their process died meanwhile."""
    for process in {peer.process for peer in tx.db.all(stored.ONLINE)}:
        if processes.is_alive(process):
            tx.after_commit(tx.engine.when_dead, process, end_sessions_of, process)
        else:
            end_sessions_of(tx, process)
