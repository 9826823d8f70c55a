"""A running task is a peer. It is made when the task has lasted 50 ms, speaks or is looked for.

Most of a thousand short tasks then cost no peer, and leave none behind.
"""

import secrets

from ...storage import runs as stored
from ...storage import sessions, teams
from ...storage.database import Row
from ..core.call import Call, Caller
from ..text import names
from . import presence
from .ancestry import acting_id


def peer_of(call: Call, run: Row) -> int | None:
    """The id of the peer that a run is, which is made if need be. None for a task that ended without one."""
    if (known := acting_id(call.db, run)) or run.ended_at:
        return known
    host = call.db.one(stored.HOST_BY_ID, id=run.host_id)
    title = call.db.get(teams.tasks, run.task_id).name if run.task_id else f"{run.agent or 'agent'}-r{run.id}"
    name = names.slug(title, "task")
    there = Caller(host.project_id, host.project, host.workspace, host.directory, host.overrides)
    peer = presence.unused_peer(call.tx, there, name if name[0].isalpha() else f"task-{name}")
    peer = call.db.update(sessions.peers, peer, model=run.model)
    presence.begin_session(call.tx, peer, secrets.token_hex(12), host.process, "task")
    return call.db.update(stored.runs, run, peer_id=peer.id).peer_id


def mark_as_model(call: Call, run: Row) -> None:
    """From now on the run, and all under it, has a model's rights."""
    if not run.model:
        call.db.update(stored.runs, run, model=True)
        if run.peer_id:
            call.db.update(sessions.peers, call.db.get(sessions.peers, run.peer_id), model=True)


def make_all(call: Call) -> None:
    for run in call.db.all(stored.WITHOUT_PEER):
        peer_of(call, run)
