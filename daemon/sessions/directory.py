"""Finding and making peers."""

import os
from collections.abc import Callable

from ...peers.protocol import RoostError, places
from ...storage import sessions as stored
from ...storage.database import Database, Row
from ..core.call import Call, Caller
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..text import names
from ..text.explain import nearest, quoted, suggestion
from . import moves
from .models import address, branch_of

SHELL = "shell"

BEFORE_LOOKING = Slot[list[Callable[[Call], None]]]()
"""Each makes peers that exist only once somebody looks for them."""


def make_latent_peers(call: Call, *, needed: bool = False) -> None:
    """Unless they are needed, a list goes without them while the disk is full."""
    for make in BEFORE_LOOKING.of(call.tx.engine) if needed or not call.found_no_room else ():
        make(call)


def project_at(tx: Transaction, place: places.Place) -> Row:
    """The project of a place, which is made if it is new."""
    project = tx.db.one(stored.PROJECT_BY_PATH, path=place.project) or moves.follow(tx, place)
    if not project:
        offers = names.numbered(names.slug(place.title, "project"))
        name = next(offer for offer in offers if not tx.db.one(stored.PROJECT_BY_NAME, name=offer))
        project = tx.db.get(stored.projects, tx.db.insert(stored.projects, path=place.project, name=name))
    moves.keep_marked(tx, project, place)
    return project


def session_holder(db: Database, session: str) -> Row:
    if peer := db.remembered(stored.BY_SESSION, session=session):
        return peer
    raise RoostError("SESSION_ENDED", "This session has ended, or its name was released. Connect again.")


def act_for(tx: Transaction, caller: Caller, name: str, *, generated: bool = False) -> Row:
    """The peer of that name, made if it is new. Unless a session holds it, it moves to where the caller is."""
    peer = tx.db.remembered(stored.BY_NAME, project_id=caller.project_id, name=name)
    here = {"workspace": caller.workspace, "overrides": caller.overrides}
    if not peer:
        new = {"project_id": caller.project_id, "name": name, "generated": generated}
        peer = tx.db.one(stored.BY_ID, id=tx.db.insert(stored.peers, seen_at=tx.now, **new, **here))
        announce(tx, "session_peer_created", peer)
    elif not peer.session and (peer.workspace, peer.overrides) != (caller.workspace, caller.overrides):
        peer = tx.db.update(stored.peers, peer, **here)
        announce(tx, "session_peer_updated", peer)
    return peer


def lookalike(db: Database, project_id: int, name: str) -> str | None:
    """For a name that is new, an existing one that it may be a misspelling of. A numbered series is not."""
    if db.one(stored.BY_NAME, project_id=project_id, name=name):
        return None
    others = (peer.name for peer in db.each(stored.IN_PROJECT, project_id=project_id))
    series = name.rstrip("-_0123456789")
    return next(iter(nearest(name, (other for other in others if not other.startswith(series)), cutoff=0.85)), None)


def announce(tx: Transaction, event: str, peer: Row, **details: object) -> None:
    state = {"phase": peer.phase or "offline", "doing": peer.doing, "branch": branch_of(tx.db, peer.workspace)}
    tx.emit(event, peer.project, name=peer.name, workspace=peer.workspace, **state | details)


def matching(call: Call, written: str) -> list[Row]:
    """The peers that `NAME` or `NAME@PROJECT` can mean: the one in this project, or else all the others."""
    name, at, project = written.partition("@")
    project_id = _project(call, project).id if at else call.caller.project_id
    if not call.db.remembered(stored.BY_NAME, project_id=project_id, name=name):
        make_latent_peers(call, needed=True)
    if peer := call.db.remembered(stored.BY_NAME, project_id=project_id, name=name):
        return [peer]
    if not at and (elsewhere := call.db.all(stored.NAMESAKES, name=name)):
        return elsewhere
    raise _unknown(call, written, project_id)


def find(call: Call, written: str) -> Row:
    """The peer with exactly this address."""
    peer = matching(call, written)[0]
    if "@" not in written and peer.project_id != call.caller.project_id:
        raise RoostError(
            "UNKNOWN_PEER", f"This project has no peer {quoted(written)}. Did you mean {peer.name}@{peer.project}?"
        )
    return peer


def _project(call: Call, written: str) -> Row:
    project = call.db.one(stored.PROJECT_BY_NAME, name=written)
    if not project and "/" in written and "\0" not in written:
        place = places.locate(os.path.join(call.caller.directory, written))
        project = call.db.one(stored.PROJECT_BY_PATH, path=place.project)
    if not project:
        hint = suggestion(written, {peer.project for peer in call.db.each(stored.EVERY)}, most=3)
        raise RoostError(
            "UNKNOWN_PEER", f"There is no project {quoted(written)}.{hint} `roost peers list machine --all` shows all."
        )
    return project


def _unknown(call: Call, written: str, project_id: int) -> RoostError:
    peers = call.db.each(stored.IN_PROJECT, project_id=project_id)
    known = [address(peer.name, peer.project, call.caller.project) for peer in peers]
    if written.lower() == "all":
        hint = " To write to everyone online, use `roost peers send --all TEXT`."
    elif nearest(written, known):
        hint = suggestion(written, known, most=3)
    else:
        hint = " `roost peers list --all` shows the names, and `roost --as NAME` makes a new one."
    return RoostError("UNKNOWN_PEER", f"There is no peer {quoted(written)}.{hint}")
