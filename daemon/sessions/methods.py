"""Sessions and peers."""

import secrets
from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import sessions as stored
from ...storage.database import Row
from ..awareness import heads
from ..config.schema import Scope
from ..core.call import Call
from ..core.table import Params, Result, method
from ..text.names import Name
from . import directory, presence, scope
from .actor import Actor
from .models import Peer, view

_MISLEADING = ("roost", "user", directory.SHELL)


class OpenSession(Params):
    kind: Literal["terminal", "python"]
    name: Annotated[Name | None, Field(description="Without it, the configured alias or a generated name.")] = None
    exact: Annotated[bool, Field(description="Refuse a name that is held, instead of numbering it.")] = True
    model: Annotated[bool, Field(description="A model drives it, so it and its commands have a model's rights.")] = (
        False
    )


class Session(Result):
    token: Annotated[str, Field(description="Give it in `hello` to act as this session.")]
    peer: Peer


class ListPeers(Params):
    scope: Annotated[Scope | None, Field(description="Without it, the configured scope.")] = None
    all: Annotated[bool, Field(description="Offline peers too.")] = False


class Update(Params):
    doing: Annotated[str | None, Field(max_length=200, description="One line. Empty removes it.")] = None
    phase: Literal["idle", "working", "waiting"] | None = None


class NamePeer(Params):
    name: str


class Rename(Params):
    old: str
    new: Name


@method("sessions.open", "changes")
def open_session(call: Call, params: OpenSession) -> Session:
    """Hold a peer for as long as this process lives, or until `sessions.close`."""
    heads.follow(call, call.caller.workspace)
    peer = presence.choose_peer(call, params.kind, params.name, exact=params.exact)
    peer = call.db.update(
        stored.peers, peer, model=params.model or bool(Actor.of(call).enclosing_model()), inherited_name=None
    )
    token = secrets.token_hex(12)
    peer = presence.begin_session(call.tx, peer, token, call.client.process, params.kind)
    return Session(token=token, peer=view(call, peer))


@method("sessions.close", "repeatable")
def close_session(call: Call, _: Params) -> None:
    """Say goodbye. The peer, its name and its mailbox remain."""
    if peer := call.db.one(stored.BY_SESSION, session=call.caller.session):
        presence.end_session(call.tx, peer, "goodbye")


@method("peers.list", "repeatable", in_client=True)
def peers(call: Call, params: ListPeers) -> list[Peer]:
    """The online peers in a scope, by project and name."""
    directory.make_latent_peers(call)
    wanted = params.scope or Actor.of(call).settings().sessions.communication.scope
    query = stored.ONLINE if not params.all else stored.EVERY if wanted == "machine" else stored.IN_PROJECT
    found = call.db.each(query, project_id=call.caller.project_id)
    return [view(call, peer) for peer in found if scope.reaches(wanted, scope.needed(call.caller, peer))]


@method("peers.whoami", "repeatable", in_client=True)
def whoami(call: Call, _: Params) -> Peer:
    """The acting peer."""
    return view(call, Actor.of(call).peer())


@method("peers.update", "repeatable", in_client=True)
def update(call: Call, params: Update) -> Peer:
    """Show others what the acting peer is doing. Only a session has a phase."""
    peer = Actor.of(call).peer()
    doing = peer.doing if params.doing is None else " ".join(params.doing.split()) or None
    phase = peer.session and (params.phase or peer.phase)
    if (doing, phase) != (peer.doing, peer.phase):
        peer = call.db.update(stored.peers, peer, doing=doing, phase=phase)
        directory.announce(call.tx, "session_peer_updated", peer)
    return view(call, peer)


def _to_change(call: Call, name: str) -> Row:
    peer, model = directory.find(call, name), Actor.of(call).model()
    if model and (peer.id != Actor.of(call).peer().id or Actor.of(call).is_held_outside(peer, model)):
        raise RoostError("NOT_ALLOWED", f"{model.name} is a model, and may rename or release only its own peer.")
    return peer


@method("peers.rename", "changes", in_client=True)
def rename_peer(call: Call, params: Rename) -> Peer:
    """Give a peer another name. It keeps its session, mail and goals."""
    peer = _to_change(call, params.old)
    if params.new.lower() in _MISLEADING and Actor.of(call).model():
        raise RoostError("NOT_ALLOWED", f"A model's messages must not seem to come from {params.new}. Choose another.")
    taken = call.db.one(stored.BY_NAME, project_id=peer.project_id, name=params.new)
    if taken and taken.id != peer.id:
        raise RoostError("NAME_IN_USE", f"There is already a peer {taken.name}. Choose another name.")
    renamed = call.db.update(stored.peers, peer, name=params.new, generated=False)
    directory.announce(call.tx, "session_peer_updated", renamed, old_name=peer.name)
    return view(call, renamed)


@method("peers.release", "changes", in_client=True)
def release_peer(call: Call, params: NamePeer) -> Peer:
    """End the session that holds a peer, so that another can. Its process is left alone."""
    peer = _to_change(call, params.name)
    return view(call, presence.end_session(call.tx, peer, "released") if peer.session else peer)
