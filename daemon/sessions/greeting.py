"""Working out from a client's `hello` where the client is and which peer it acts for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from pydantic import ConfigDict, Field

from ...peers.protocol import VERSION, RoostError, places
from ...storage import products, runs
from ...storage import sessions as stored
from ...storage.database import Database
from ...storage.runs import RunRecord
from ...storage.sessions import PeerRecord
from ..config.keys import BadSetting
from ..config.overrides import Overrides
from ..core.call import Caller, Client
from ..core.table import Params, Result
from ..core.transaction import Transaction
from ..core.wiring import Slot
from ..text.names import Name
from . import directory
from .actor import Actor
from .run_markers import run_of

AbsolutePath = Annotated[str, Field(pattern=r"^/[^\x00]*$", max_length=4096)]

PEER_OF_RUN = Slot[Callable[[Transaction, RunRecord], int | None]]()
"""Gives the id of the peer that a run acts as, and makes that peer if need be."""


class Hello(Params):
    # A newer client must get as far as hearing that this daemon is older.
    model_config = ConfigDict(extra="ignore")

    version: Annotated[str, Field(description="The client's. An older daemon answers `DAEMON_OUTDATED`.")] = VERSION
    path: Annotated[AbsolutePath, Field(description="The client's directory.")]
    name: Annotated[Name | None, Field(description="The peer to act for, made if new.")] = None
    session: Annotated[str | None, Field(description="The token of the session that this belongs to.")] = None
    run: Annotated[str | None, Field(description="The value of `ROOST_RUN`.")] = None
    conversation: Annotated[str | None, Field(description="The value of `CODEX_THREAD_ID`.")] = None
    config: Annotated[AbsolutePath | None, Field(description="The value of `ROOST_CONFIG`.")] = None
    profile: str | None = None
    set: Annotated[list[str], Field(max_length=1000, description="`KEY=VALUE` settings.")] = []
    env: Annotated[dict[str, str], Field(max_length=1000, description="`ROOST_*` variables.")] = {}


class Welcome(Result):
    version: str
    project: str
    workspace: str
    warnings: Annotated[list[str], Field(description="For the person: problems of configuration, mostly.")]


def identify(tx: Transaction, client: Client, hello: Hello) -> tuple[Caller, list[str]]:
    """Work out from a client's `hello` its project, workspace and peer. Return that with any warnings for the person.

    The peer comes from the first of these that applies: a session token, a given name, the run in `ROOST_RUN`, or a
    session that one of the client's ancestor processes holds.
    """
    try:
        overrides = Overrides(hello.config, hello.profile, hello.env, hello.set).store()
    except BadSetting as error:
        raise RoostError("INVALID_CONFIG", str(error)) from None
    run = run_of(tx.db, hello.run)
    run_id = run.id if run else None
    if hello.session:
        # A session stays where it began, even if that folder is gone by the time it reconnects.
        peer = directory.session_holder(tx.db, hello.session)
        caller = Caller(peer.project_id, peer.project, peer.workspace, hello.path, overrides, hello.session)
        return replace(caller, run_id=run_id), []
    caller = replace(caller_at(tx, hello.path, overrides), run_id=run_id)
    if hello.name:
        return _identify_by_name(tx, client, caller, hello, hello.name)
    if run and (host := tx.db.require(runs.hosts, run.host_id)).project_id == caller.project_id:
        return replace(caller, peer_id=PEER_OF_RUN.of(tx.engine)(tx, run) or host.peer_id), []
    enclosing = _enclosing_session(tx.db, client, caller.project_id, hello.conversation)
    return replace(caller, peer_id=enclosing.id if enclosing else None), []


def caller_at(tx: Transaction, path: str, overrides: str) -> Caller:
    """A caller in the project and workspace of a directory, acting as no particular peer."""
    place = places.locate(path)
    if not all(map(places.is_text, place[:2])):
        raise RoostError("INVALID_PARAMS", f"The real path of {path} is not valid UTF-8. Rename the folder.")
    project = directory.project_at(tx, place)
    return Caller(project.id, project.name, place.workspace, path, overrides)


def _identify_by_name(
    tx: Transaction, client: Client, caller: Caller, hello: Hello, name: str
) -> tuple[Caller, list[str]]:
    """Have a caller without a session act for the peer that it names, with a warning if the name looks misspelt."""
    # An agent's session may have been numbered or renamed since it was given the name that its commands inherit.
    if name == hello.env.get("ROOST_AS"):
        enclosing = _enclosing_session(tx.db, client, caller.project_id, hello.conversation)
        if enclosing and (enclosing.shared or enclosing.inherited_name == name):
            return replace(caller, peer_id=enclosing.id), []
    similar = directory.similar_name(tx.db, caller.project_id, name)
    warnings = [f"{name} is a new peer. Did you mean {similar}?"] if similar else []
    # A peer's settings say what it receives, so one that a model names gets those that the model was given.
    peer = directory.act_for(tx, Actor(tx, caller, client).bound_caller(), name)
    return replace(caller, peer_id=peer.id, named=True), warnings


def _enclosing_session(db: Database, client: Client, project_id: int, conversation: str | None) -> PeerRecord | None:
    """The peer of this project whose session the client descends from, or None if it could be any of several.

    A process that is shared by several sessions is told apart by the product's id for the conversation.
    """
    for process in client.ancestors:
        held = [peer for peer in db.each(stored.BY_PROCESS, process=process) if peer.project_id == project_id]
        if held and held[0].shared:
            known = db.one(products.BY_KEY, product=held[0].kind, key=conversation)
            return next((peer for peer in held if known and peer.id == known.peer_id), None)
        if held:
            return held[0] if len(held) == 1 else None
    return None
