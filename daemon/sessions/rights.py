"""Whether a model is behind a request. What descends from a model's session is a model's, whatever name it gives."""

from dataclasses import replace

from ...storage import runs
from ...storage import sessions as stored
from ...storage.database import Row
from ..call import Call, Caller
from ..config.schema import Settings
from ..runs import family, task_peers
from ..runs.models import OWN_RUNNER
from .directory import acting_peer_if_any


def enclosing_model(call: Call) -> Row:
    """The model whose session or work the calling process belongs to, or None.

    It is the outermost, since a model chooses the settings of any session that it opens.
    """
    held = (peer for process in call.client.ancestors for peer in call.db.all(stored.BY_PROCESS, process=process))
    # One host holds the sessions of all its tasks, so descending from it says nothing about which.
    models = [peer for peer in held if peer.model and peer.kind != "task"]
    for run in enclosing_runs(call):
        host = call.db.get(runs.hosts, run.host_id)
        if run.model:
            models.append(call.db.one(stored.BY_ID, id=task_peers.acting_id(call.db, run) or host.peer_id))
        leads = (call.db.one(stored.BY_ID, id=id) for id in (host.peer_id, host.root_id))
        models += [peer for peer in leads if peer.model]
    return models[-1] if models else None


def enclosing_runs(call: Call) -> list[Row]:
    """The caller's run, then the one that submitted that work, and so on. Dropping the marker leaves no model's run."""
    ids = [call.caller.run_id] if call.caller.run_id else []
    of_models = call.db.all(runs.OF_MODELS)
    ids += [run.id for run in of_models if run.process in call.client.ancestors]
    if not ids:
        # Roost's own agent has no process, so whatever else its host has started may be its command.
        own = (run for run in of_models if run.runner == OWN_RUNNER)
        ids = [run.id for run in own if call.db.get(runs.hosts, run.host_id).process in call.client.ancestors][-1:]
    return list({run.id: run for id in ids for run in family.chain(call.db, id)}.values())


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


def given_overrides(call: Call) -> str:
    """The caller's. A model has those that the person gave it, or it could choose its own rules."""
    if not (model := model_behind(call)):
        return call.caller.overrides
    around = enclosing_runs(call)
    return (call.db.get(runs.hosts, around[0].host_id) if around else model).overrides


def given_settings(call: Call) -> Settings:
    return call.tx.engine.config.resolve_kept(replace(call.caller, overrides=given_overrides(call))).settings


def bound_caller(call: Call) -> Caller:
    """The caller with those overrides. Every message needs it, so the connection remembers it."""
    caller, known = call.caller, call.client.bound
    if not known or known[0] != caller:
        known = call.client.bound = (caller, given_overrides(call))
    return caller if known[1] == caller.overrides else replace(caller, overrides=known[1])


def bound_settings(call: Call) -> Settings:
    caller = bound_caller(call)
    return call.settings if caller is call.caller else call.tx.engine.config.resolve_kept(caller).settings
