"""Whose some work is. A model changes only work that it leads or that is under its run, and answers for its cost."""

from typing import Any, NamedTuple

from ...peers.protocol import RoostError
from ...storage import goals, sessions
from ...storage import runs as stored
from ...storage.database import Row
from ..core.call import Call
from ..sessions.actor import Actor
from ..sessions.ancestry import Ancestry
from . import task_peers


class _Model(NamedTuple):
    peer: Row
    run_id: int | None


def _nearest_model(call: Call) -> _Model | None:
    """An agent that Roost runs stands for itself here, and not for the model that leads it."""
    if not (model := Actor.of(call).model()):
        return None
    if not (run := next((each for each in Actor.of(call).enclosing_runs() if each.model), None)):
        return _Model(model, None)
    if not (peer_id := task_peers.peer_of(call.tx, run)):
        raise RoostError("NOT_OWNER", "This task is over, and may change no work.")
    return _Model(call.db.one(sessions.BY_ID, id=peer_id), run.id)


def columns(call: Call, parent: Row) -> dict[str, Any]:
    """For a new host. `parent` is that of the run that submits it."""
    if not (model := _nearest_model(call)):
        return {}
    pool = f"run:{model.run_id}" if model.run_id else model.peer.session or f"peer:{model.peer.id}"
    # What work spends is also added to those around it.
    is_counted = parent and any(each.pool == pool for each in Ancestry.of_host(call.db, parent).hosts)
    return {
        "model_id": model.peer.id,
        "goal_id": call.db.value(goals.ACTIVE_OF, peer_id=model.peer.id),
        "pool": None if is_counted else pool,
    }


def may_change(call: Call, host_id: int) -> bool:
    return not (model := _nearest_model(call)) or any(
        model.peer.id in (each.model_id, each.peer_id if each.kind == "team" else None)
        for each in Ancestry.of_host(call.db, call.db.one(stored.HOST_BY_ID, id=host_id)).hosts
    )


def require(call: Call, host_id: int) -> None:
    if not may_change(call, host_id):
        raise RoostError("NOT_OWNER", "A model may change only work that it leads or that is under its run.")
