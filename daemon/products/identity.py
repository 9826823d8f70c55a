"""Which peer a product's hook or tool call comes from.

A product's process starts its hooks and its relay, so that process is the session, whatever conversation it shows.
A conversation's key leads back to its peer when another process resumes it.
"""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import RoostError, places
from ...peers.protocol.products import ProductName
from ...storage import products as stored
from ...storage import runs, sessions
from ...storage.database import Row
from ..awareness import heads
from ..core import processes
from ..core.call import Call, Caller
from ..core.table import Params
from ..runs import task_peers
from ..sessions import directory, greeting, presence
from ..sessions.actor import Actor
from ..sessions.greeting import AbsolutePath
from ..text.names import Name
from . import terminals


class Agent(Params):
    product: Annotated[
        Literal[ProductName, "mcp"],
        Field(description="With `mcp`, the caller's own process is the session, and otherwise its parent."),
    ]
    key: Annotated[str | None, Field(max_length=200, description="The product's id for the conversation.")] = None
    pid: Annotated[int, Field(description="The caller's parent when it started, which is the product's process.")]
    shared: Annotated[bool, Field(description="The product's process serves several sessions.")] = False
    name: Name | None = None
    exact: Annotated[bool, Field(description="The name is from `--as`, and is refused if it is held.")] = False
    directory: AbsolutePath | None = None
    created_at: Annotated[float | None, Field(description="With `shared`: when the conversation was made.")] = None
    cleared: Annotated[bool, Field(description="With `shared`: it was made by clearing another.")] = False


def enter(call: Call, agent: Agent) -> Row:
    """The agent's peer, whose session begins if need be. The rest of the request acts as that peer."""
    here = agent.directory or call.caller.directory
    if run := run_around(call, agent):
        task_peers.mark_as_model(call.tx, run)
        call.act_as(replace(call.caller, directory=here))
        return Actor.of(call).peer()
    peer = _holder(call, agent)
    if peer and _has_turned_to_another(call, agent, peer):
        peer = presence.end_session(call.tx, peer, "goodbye")
    if not (peer and peer.session):
        peer = _begin(call, agent, here)
    known = conversation(call, agent)
    if agent.key and not known:
        call.db.insert(stored.keys, product=agent.product, key=agent.key, peer_id=peer.id, first_seen_at=call.tx.now)
    elif known and known.peer_id != peer.id and not _meant(call, agent).session:
        call.db.update(stored.keys, known, peer_id=peer.id)
    return _act_as(call, peer, here)


def current(call: Call, agent: Agent) -> Row:
    """Like `enter`, but None where there is no session."""
    peer = not run_around(call, agent) and _holder(call, agent)
    return peer and _act_as(call, peer, agent.directory or call.caller.directory)


def _act_as(call: Call, peer: Row, here: str) -> Row:
    call.act_as(Caller(peer.project_id, peer.project, peer.workspace, here, peer.overrides, peer.session))
    return peer


def run_around(call: Call, agent: Agent) -> Row:
    """An agent that a host started is that run. A shared process may have its marker from any one terminal."""
    run = call.caller.run_id and call.db.get(runs.runs, call.caller.run_id)
    if not run or (agent.shared and run.ended_at):
        return None
    return run if call.caller.peer_id else None


def conversation(call: Call, agent: Agent) -> Row:
    return agent.key and call.db.one(stored.BY_KEY, product=agent.product, key=agent.key)


def _process(call: Call, agent: Agent) -> str:
    if agent.product == "mcp":
        return call.client.process
    parent = next(iter(call.client.ancestors), None)
    if not parent or processes.pid_of(parent) != agent.pid:
        raise RoostError("SESSION_ENDED", "The agent's process has ended, or is hidden from the daemon.")
    return parent


def _meant(call: Call, agent: Agent) -> Row:
    known = conversation(call, agent)
    return known and call.db.one(sessions.BY_ID, id=known.peer_id)


def _holder(call: Call, agent: Agent) -> Row:
    process, meant = _process(call, agent), _meant(call, agent)
    if meant and meant.process == process:
        return meant
    held = () if agent.shared else call.db.all(sessions.BY_PROCESS, process=process)
    return next((each for each in held if each.kind == agent.product), None)


def _has_turned_to_another(call: Call, agent: Agent, held: Row) -> bool:
    """The user has resumed another peer's conversation in this process. A name that they gave the process wins."""
    meant = _meant(call, agent)
    return bool(meant and not meant.session and meant.project_id == held.project_id and not held.inherited_name)


def _begin(call: Call, agent: Agent, here: str) -> Row:
    if agent.shared and not agent.key:
        raise RoostError("INVALID_PARAMS", f"{agent.product} did not say which of its sessions this is.")
    call.act_as(greeting.caller_at(call.tx, here, call.caller.overrides))
    before = agent.created_at or call.tx.now
    terminal = agent.shared and call.tx.off_loop(
        terminals.likely, agent.product, call.caller.workspace, before, key=here
    )
    heads.follow(call.tx, call.caller.workspace)
    # A client that has no conversations is known again by the process that starts its relay.
    agent.key = agent.key or (next(iter(call.client.ancestors), None) if agent.product == "mcp" else None)
    if agent.cleared and (peer := terminals.cleared(call, agent.product, before)):
        call.db.run(stored.FORGET_KEYS, peer_id=peer.id)
        if peer.session:
            return peer
    else:
        peer = _resumed(call, agent) or _fresh(call, agent)
    call.db.run(stored.START_AFRESH, id=peer.id)
    inherited_name = None if agent.exact else agent.name
    peer = presence.begin_product_session(
        call.tx, peer, _process(call, agent), agent.product, shared=agent.shared, inherited_name=inherited_name
    )
    if terminal:
        terminals.watch(call.tx, peer, terminal)
    return peer


def _resumed(call: Call, agent: Agent) -> Row:
    peer = _meant(call, agent)
    if (
        not peer
        or peer.project_id != call.caller.project_id
        or agent.name not in (None, peer.name, peer.inherited_name)
    ):
        return None
    if peer.session and (agent.shared or not call.is_alive(peer.process)):
        peer = presence.end_session(call.tx, peer, "died")
    return None if peer.session else directory.act_for(call.tx, Actor.of(call).bound_caller(), peer.name)


def _fresh(call: Call, agent: Agent) -> Row:
    peer = presence.choose_peer(call.tx, Actor.of(call), agent.product, agent.name, exact=agent.exact)
    if peer.generated:
        # The name's earlier conversations must not lead to this one's mail.
        call.db.run(stored.FORGET_KEYS, peer_id=peer.id)
    return peer


def follow_directory(call: Call, peer: Row) -> Row:
    """An agent that has moved to another worktree of its project is shown there."""
    place = places.locate(call.caller.directory)
    if place.workspace == peer.workspace or place.project != call.db.get(sessions.projects, peer.project_id).path:
        return peer
    heads.follow(call.tx, place.workspace)
    peer = directory.set_workspace(call.tx, peer, place.workspace)
    call.act_as(replace(call.caller, workspace=peer.workspace))
    return peer
