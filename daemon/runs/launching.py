"""Starting a host: what its request says, how it is recorded, and which of a model's wishes wait for the person."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import runs as stored
from ...storage.database import Row
from ..config.resolver import RESOLVER, kept_settings
from ..core import processes
from ..core.call import Call
from ..core.table import Params
from ..core.transaction import Transaction
from ..notices import board
from ..permissions import authority
from ..sessions import presence
from ..sessions.actor import Actor
from ..text.rules.spelling import RuleText
from . import hosts, losses, ownership, runners
from .models import HostPid

Allow = Annotated[list[RuleText], Field(max_length=256, description="Rules to add to `permissions.allow`.")]
RunnerName = Annotated[str | None, Field(description="Without it, `default_runner` or the only one available.")]


class Runners(Params):
    runner: RunnerName = None
    available: Annotated[list[str], Field(description="Those of `runners.list` whose program the caller has.")] = []


class Launch(Params):
    host: HostPid
    detached: Annotated[bool, Field(description="False if the caller does nothing but follow the work.")] = True
    allow: Allow = []


def columns(allow: list[str], chosen: Runners) -> dict[str, Any]:
    return {"allow": allow, "runner": chosen.runner, "available": chosen.available}


def configured_check(call: Call, name: str) -> str | None:
    return Actor.of(call).given_settings().checks.get(name)


def enlist(
    call: Call,
    kind: Literal["team", "goals", "plan", "conversation"],
    pid: int,
    peer: Row,
    *,
    directory: str,
    detached: bool,
    **columns: Any,
) -> Row:
    """Record a host that works for `peer`, or if that is None, holds a generated peer of its own."""
    RESOLVER.of(call.tx.engine).resolve(call.caller).require()
    process = processes.identify_child(pid, call.client.process)
    if not process:
        raise RoostError("HOST_FAILED", "The host has already exited, or runs where the daemon cannot see it.")
    if not peer:
        role = "lead" if kind == "team" else "worker"
        is_agent = role == "worker" and bool(columns.get("runner"))
        peer = presence.generate_peer(call.tx, Actor.of(call), role)
        peer = presence.begin_session(call.tx, peer, process, role, model=is_agent)
    parent_run_id = next((run.id for run in Actor.of(call).enclosing_runs()), None)
    parent = parent_run_id and call.db.one(stored.HOST_OF_RUN, id=parent_run_id)
    id = call.db.insert(
        stored.hosts,
        kind=kind,
        peer_id=peer.id,
        process=process,
        state="working",
        directory=directory,
        overrides=Actor.of(call).given_overrides(),
        root_id=parent.root_id if parent else peer.id,
        parent_run_id=parent_run_id,
        detached=detached,
        started_at=call.tx.now,
        **ownership.columns(call, parent),
        **{"workspace": call.caller.workspace, **columns},
    )
    host = call.db.one(stored.HOST_BY_ID, id=id)
    hosts.announce(call.tx, host)
    call.tx.wake(hosts.THREADS)
    losses.watch(call.tx, host)
    return host


def runner_for(tx: Transaction, host: Row, name: str | None) -> str:
    settings = kept_settings(tx, host)
    return runners.choose(settings, name or host.runner, host.available)


def proposal(call: Call, host: Row, commands: Iterable[str], *, agents: bool, author: str | None = None) -> str | None:
    """The notice's text, if a model asks for what Roost would do outside that model's own permissions.

    `author` is a model that wrote the commands, whoever submits them.
    """
    if agents:
        authority.require_edits(call.tx, host)
    model = Actor.of(call).model()
    if not (model or author):
        return None
    wishes = [
        *dict.fromkeys(commands),
        *(authority.excess(call.tx, Actor.of(call), model, host) if model and agents else ()),
    ]
    heading = f"{model.name if model else author}, a model, asks Roost to run this in {host.directory}:"
    return "\n".join([heading, *wishes]) if wishes else None


def admit(call: Call, host: Row, commands: Iterable[str], *, agents: bool, author: str | None = None) -> None:
    """Refuse work that could not go on by itself, and hold what needs the person's approval."""
    if text := proposal(call, host, commands, agents=agents, author=author):
        call.db.update(stored.hosts, host, unapproved=True)
        board.post(call.tx, host.project_id, "commands_proposed", f"host:{host.id}", text)


def decide_commands(tx: Transaction, host_id: int, approved: bool) -> None:
    host = tx.db.one(stored.HOST_BY_ID, id=host_id)
    if approved:
        tx.db.update(stored.hosts, host, unapproved=False)
        tx.wake(hosts.changes(host_id))
    else:
        hosts.stop_host(tx, host)
