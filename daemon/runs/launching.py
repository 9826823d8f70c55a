"""What every request that starts a host says of its agents, and which of a model's wishes wait for the person."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from ...storage import runs as stored
from ...storage.database import Row
from ..call import Call
from ..notices import board
from ..permissions import authority
from ..permissions.spelling import RuleText
from ..sessions.rights import model_behind
from ..table import Params
from ..transaction import Transaction
from . import hosts, runners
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
    return {"allow": json.dumps(allow), "runner": chosen.runner, "available": json.dumps(chosen.available)}


def runner_for(tx: Transaction, host: Row, name: str | None) -> str:
    settings = tx.engine.config.resolve_kept(host).settings
    return runners.choose(settings, name or host.runner, json.loads(host.available or "[]"))


def proposal(call: Call, host: Row, commands: Iterable[str], *, agents: bool, author: str | None = None) -> str | None:
    """The notice's text, if a model asks for what Roost would do outside that model's own permissions.

    `author` is a model that wrote the commands, whoever submits them.
    """
    if agents:
        authority.require_edits(call.tx, host)
    model = model_behind(call)
    if not (model or author):
        return None
    wishes = [*dict.fromkeys(commands), *(authority.excess(call, model, host) if model and agents else ())]
    heading = f"{model.name if model else author}, a model, asks Roost to run this in {host.directory}:"
    return "\n".join([heading, *wishes]) if wishes else None


def admit(call: Call, host: Row, commands: Iterable[str], *, agents: bool, author: str | None = None) -> None:
    """Refuse work that could not go on by itself, and hold what needs the person's approval."""
    if text := proposal(call, host, commands, agents=agents, author=author):
        call.db.update(stored.hosts, host, unapproved=True)
        board.post(call.tx, host.project_id, "commands_proposed", f"host:{host.id}", text)


def _decided(tx: Transaction, host_id: int, approved: bool) -> None:
    host = tx.db.one(stored.HOST_BY_ID, id=host_id)
    if approved:
        tx.db.update(stored.hosts, host, unapproved=False)
        tx.wake(hosts.changes(host_id))
    else:
        hosts.stop_host(tx, host)


board.DECISIONS["commands_proposed"] = _decided
