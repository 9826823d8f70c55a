"""Which model some work belongs to.

A model pays for the work that it submits, and may change only work that it leads or that is under its run.
"""

from typing import NamedTuple

from ...peers.protocol import RoostError
from ...storage import goals, sessions
from ...storage import runs as stored
from ...storage.records import Values
from ...storage.runs import HostRecord
from ...storage.sessions import PeerRecord
from ..core.transaction import Transaction
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from . import task_peers


class _Model(NamedTuple):
    peer: PeerRecord
    run_id: int | None
    """Set if Roost runs this model."""

    @property
    def pool(self) -> str:
        """The name under which all the work that this model starts shares one budget."""
        if self.run_id:
            return f"run:{self.run_id}"
        return self.peer.session or f"peer:{self.peer.id}"


def _nearest_model(tx: Transaction, actor: Actor) -> _Model | None:
    """Return the innermost model on whose behalf the actor acts, or None if the person is acting.

    Unlike in `Actor.model`, an agent that Roost runs stands for itself here, and not for the model that leads it.
    """
    outermost = actor.model()
    if not outermost:
        return None
    run = next((run for run in actor.enclosing_runs() if run.model), None)
    if not run:
        return _Model(outermost, None)
    peer_id = task_peers.peer_of(tx, run)
    if not peer_id:
        raise RoostError("NOT_OWNER", "This task is over, and may change no work.")
    return _Model(tx.db.require(sessions.peers, peer_id), run.id)


def payer_columns(tx: Transaction, actor: Actor, parent: HostRecord | None) -> Values[HostRecord]:
    """The columns that tie a new host to the model that submits it, and to that model's goal and pool.

    They are empty if the person submits it. `parent` is the host of the run that the actor is in, if any.
    """
    model = _nearest_model(tx, actor)
    if not model:
        return Values()
    # A host's spending is also added to the hosts above it. If one of those is in the pool, it must not count twice.
    above = Ancestry.of_host(tx.db, parent).hosts if parent else []
    is_counted = any(host.pool == model.pool for host in above)
    goal = tx.db.one(goals.ACTIVE_OF, peer_id=model.peer.id)
    return stored.hosts.values(
        model_id=model.peer.id, goal_id=goal.id if goal else None, pool=None if is_counted else model.pool
    )


def may_change(tx: Transaction, actor: Actor, host_id: int) -> bool:
    """Whether the actor is the person, or a model that submitted or leads this host's work or the work above it."""
    model = _nearest_model(tx, actor)
    if not model:
        return True
    return any(
        host.model_id == model.peer.id or (host.kind == "team" and host.peer_id == model.peer.id)
        for host in Ancestry.of_host(tx.db, tx.db.require(stored.hosts, host_id)).hosts
    )


def require(tx: Transaction, actor: Actor, host_id: int) -> None:
    """Refuse an actor that may not change this host's work."""
    if not may_change(tx, actor, host_id):
        raise RoostError("NOT_OWNER", "A model may change only work that it leads or that is under its run.")
