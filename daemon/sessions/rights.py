"""Whether a model is behind a request. What descends from a model's session is a model's, whatever name it gives."""

from ...storage import runs
from ...storage import sessions as stored
from ...storage.database import Row
from ..call import Call
from .directory import acting_peer_if_any


def enclosing_model(call: Call) -> Row:
    """The model whose session or work the calling process belongs to, or None.

    It is the outermost, since a model chooses the settings of any session that it opens.
    """
    lineage = call.client.ancestors
    around = [peer for process in lineage for peer in call.db.all(stored.BY_PROCESS, process=process)]
    if call.caller.run_id:
        host = call.db.one(runs.HOST_OF_RUN, id=call.caller.run_id)
        around += [call.db.one(stored.BY_ID, id=id) for id in (host.peer_id, host.root_id)]
    return next((peer for peer in reversed(around) if peer.model), None)


def is_outside(call: Call, peer: Row, model: Row) -> bool:
    """Whether the peer's session is held by neither the model nor a process between it and the caller."""
    for process in (call.client.process, *call.client.ancestors):
        if process == peer.process:
            return False
        if process == model.process:
            break
    return bool(peer.session)


def model_behind(call: Call) -> Row:
    """That model, or the acting peer if it is one, or None. Its settings are the ones that the person gave it."""
    peer = acting_peer_if_any(call)
    return enclosing_model(call) or (peer if peer and peer.model else None)
