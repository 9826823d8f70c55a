"""Grants for the commands that an agent product runs itself.

Roost cannot wrap such a command, since a rewritten one would meet other permissions. The hook before it takes the
grant, and no hook is sure to follow. So every later sign of the agent ends the grant, unless a process is found that
the command has left running.
"""

import contextlib
import os
import re
from functools import partial
from typing import NamedTuple

import psutil
import trio

from ...peers.protocol import HOOK_PROGRAM
from ...peers.protocol.products import SHARED_PROCESSES
from ...storage import resources as stored
from ...storage import runs, sessions
from ...storage.database import Row
from ..config.resolver import RESOLVER
from ..core import processes
from ..core.call import Call
from ..core.engine import Engine
from ..core.transaction import Transaction
from ..sessions.ancestry import acting_id
from . import holders, requests
from .models import Request

# Calls that a product makes in parallel all pass their hooks before any of them starts.
_PARALLEL_SECONDS = 2.0
_BACKGROUND = re.compile(r"(?<![&<>|])&(?![&>])")
_PURPOSE_CHARACTERS = 4096
HOST = "host"
"""The actor of a grant that a host asks for, when its agent's command has been allowed."""


class Search(NamedTuple):
    agent_pid: int
    tool: str
    workspace: str
    since: float
    until: float
    orphans: bool


def _of(tx: Transaction, peer: Row) -> list[Row]:
    return [each for each in tx.db.all(stored.LIVE) if each.tool and each.peer_id == peer.id and not each.is_command]


def _name(actor: str | None, tool: str) -> str:
    return f"{actor or ''}/{tool}"


def _stands_for(request: Row, actor: str | None, tool: str, names: list[str]) -> bool:
    """A teammate's call may be seen by both its host and a hook, which name it and spell its line differently."""
    is_seen_twice = request.tool.startswith(_name(HOST, "")) != (actor == HOST) and request.state == "granted"
    return request.tool == _name(actor, tool) or (is_seen_twice and request.asked.keys() >= set(names))


def _agent(tx: Transaction, request: Row) -> str:
    """A teammate's session is held by its host, under which all the others run too."""
    for run in tx.db.all(runs.OF_MODELS):
        if run.process and acting_id(tx.db, run) == request.peer_id:
            return run.process
    return tx.db.get(sessions.peers, request.peer_id).process or request.process


def ask(call: Call, peer: Row, names: list[str], line: str, actor: str | None, tool: str, grants: str) -> Request:
    """A call that was denied and is made again has the place that it had."""
    asked = requests.Ask(resources=dict.fromkeys(names, 1), purpose=line[:_PURPOSE_CHARACTERS], grants=grants)
    if same := next((each for each in _of(call.tx, peer) if _stands_for(each, actor, tool, names)), None):
        return requests.answer(call, same)
    call.tx.after_commit(call.tx.engine.schedule, limit_holds)
    return requests.join(call, asked, tool=_name(actor, tool))


def tool_ended(tx: Transaction, peer: Row, actor: str | None, tool: str, *, goes_on: bool) -> None:
    for request in tx.db.all(stored.LIVE):
        if (request.peer_id, request.tool) != (peer.id, _name(actor, tool)):
            continue
        if request.state == "waiting":
            holders.step_aside(tx, request)
        elif goes_on or _BACKGROUND.search(request.purpose):
            _settle(tx, request)
        else:
            holders.release(tx, request)


def turn_ended(tx: Transaction, peer: Row) -> None:
    """Sub-agents may work on beyond it."""
    for request in _of(tx, peer):
        if request.tool.startswith(_name(None, "")):
            _settle(tx, request)


def limit_holds(tx: Transaction) -> None:
    live = [each for each in tx.db.all(stored.LIVE) if each.tool and not each.is_command]
    for request in live:
        settings = RESOLVER.of(tx.engine).resolve_kept(request).in_force
        seconds = settings.sessions.communication.resource_hold_timeout_ms / 1000 if settings else 0
        if any(_is_overtaken(tx, request, other) for other in live):
            seconds = min(seconds, _PARALLEL_SECONDS)
        if request.state == "granted" and request.changed_at + seconds <= tx.now:
            _settle(tx, request)
        else:
            since = request.changed_at if request.state == "granted" else tx.now + 1
            tx.after_commit(tx.engine.schedule, limit_holds, since + seconds)


def _is_overtaken(tx: Transaction, request: Row, other: Row) -> bool:
    """Its agent asks for it again, so this one has started or was refused, unless the user is being asked."""
    if (other.peer_id, other.state) != (request.peer_id, "waiting") or other.id == request.id:
        return False
    if other.asked.keys().isdisjoint(request.asked):
        return False
    is_same_actor = other.tool.partition("/")[0] == request.tool.partition("/")[0]
    return is_same_actor and tx.db.get(sessions.peers, request.peer_id).phase != "waiting"


def _settle(tx: Transaction, request: Row) -> None:
    if request.state != "granted" or request.is_command:
        return
    search = Search(
        agent_pid=processes.pid_of(_agent(tx, request)),
        tool=request.tool.partition("/")[2],
        workspace=request.workspace,
        since=request.changed_at,
        until=tx.now,
        orphans=bool(_BACKGROUND.search(request.purpose)),
    )
    tx.after_commit(tx.engine.start_once, _look, request.id, request.tool, search)


async def _look(engine: Engine, id: int, tool: str, search: Search) -> None:
    found = await trio.to_thread.run_sync(_left_running, search, abandon_on_cancel=True)
    engine.schedule(partial(_conclude, id=id, tool=tool, found=found))


def _conclude(tx: Transaction, id: int, tool: str, found: tuple[str, int] | None) -> None:
    request = tx.db.one(stored.REQUEST_BY_ID, id=id)
    if (request.state, request.tool, request.is_command) != ("granted", tool, False):
        return
    if found:
        holders.follow(
            tx, tx.db.update(stored.requests, request, is_command=True, process=found[0], process_session=found[1])
        )
    else:
        holders.release(tx, request)


def _left_running(search: Search) -> tuple[str, int] | None:
    """The oldest process that the command started, and its session. Products begin one for each command."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            began = processes.started_at(process)
            is_new = search.since - processes.START_TICK_SECONDS <= began <= search.until
            if is_new and _belongs(process, search) and (name := processes.identify(process.pid)):
                found.append((process.create_time(), process.pid, name, os.getsid(process.pid)))
    return min(found)[2:] if found else None


def _belongs(process: psutil.Process, search: Search) -> bool:
    session = os.getsid(process.pid)
    if session == os.getsid(search.agent_pid) or any(HOOK_PROGRAM in word for word in process.cmdline()):
        return False
    # A product's shared process runs the commands of all its terminals.
    environment = process.environ()
    if any(environment.get(shared.tool_call_variable, search.tool) != search.tool for shared in SHARED_PROCESSES):
        return False
    if any(parent.pid == search.agent_pid for parent in process.parents()):
        return True
    # What `&` left has lost its shell. A compiler's daemon leads a session of its own, and holds nothing.
    is_here = f"{process.cwd()}/".startswith(f"{search.workspace}/")
    return search.orphans and is_here and not processes.identify(session)
