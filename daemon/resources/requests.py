"""Requests for resources."""

import contextlib
import os
from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import resources as stored
from ...storage.database import Row
from ..core import processes
from ..core.call import Call
from ..core.table import Params, Wait, method
from ..sessions.actor import Actor
from ..text.resource_names import ResourceName
from . import control, definitions, holders, news
from .dispatch import announce, answered, change, dispatch
from .ledger import Ledger, marker, view
from .models import IDS, Request

MAX_LIVE_REQUESTS = 2000


class Ask(Params):
    resources: Annotated[
        dict[ResourceName, Annotated[int, Field(ge=1, le=10**9)]],
        Field(min_length=1, max_length=32, description="Units, by name. They are granted all at once."),
    ]
    purpose: Annotated[str, Field(max_length=4096)] = ""
    pid: Annotated[
        int | None, Field(lt=2**31, description="A child of the caller, not yet started, that the grant will follow.")
    ] = None
    grants: Annotated[str, Field(description="The value of `ROOST_GRANTS`.")] = ""


class NameRequest(Params):
    id: str


class AwaitGrant(NameRequest):
    news: Annotated[bool, Field(description="Near the front of the queue, also answer when that has changed.")] = False
    wait: Wait = 0


class CommandEnded(NameRequest):
    killed: bool


def find(call: Call, id: str) -> Row:
    if request := call.db.one(stored.REQUEST_BY_ID, id=IDS.read(id)):
        return request
    raise IDS.unknown(id)


def answer(call: Call, request: Row) -> Request:
    if request.state in ("refused", "cancelled"):
        raise RoostError(request.refusal_code or "REFUSED", request.refusal or f"{IDS.show(request.id)} was cancelled.")
    if request.state == "waiting":
        return Ledger(call.tx).explained(request, call.caller.project)
    return view(call.tx, request, call.caller.project)


@method("resources.request", "changes")
def request(call: Call, params: Ask) -> Request:
    """Join the queue. Without `pid`, the grant is the acting peer's until it is released or its session ends."""
    return join(call, params)


def join(call: Call, params: Ask, *, tool: str | None = None) -> Request:
    """`tool` is the agent's call that it is for."""
    peer, ledger = Actor.of(call).peer(), Ledger(call.tx)
    if len(ledger.waiting) + len(ledger.granted) >= MAX_LIVE_REQUESTS:
        raise RoostError("QUEUE_FULL", f"{MAX_LIVE_REQUESTS:,} requests are waiting or granted. Try again later.")
    for name in params.resources:
        control.check_overrides(call, name)
    asked = params.resources
    own = ledger.own_grants(peer.id, tool)
    if own:
        control.check_own_name(call, peer)
    is_plain = params.pid is None and not tool
    if is_plain and (same := next((grant for grant in own if grant.asked == asked and not grant.tool), None)):
        return answer(call, same)
    around = enclosing_grants(call, ledger, params.grants)
    columns = {
        "overrides": call.caller.overrides,
        "tool": tool,
        "within": [grant.id for grant in around],
        **_process(call, params.pid),
    }
    identity = {
        "peer_id": peer.id,
        "workspace": call.caller.workspace,
        "is_command": params.pid is not None,
        "asked": asked,
        "purpose": params.purpose,
    }
    earlier = [
        each for each in call.db.all(stored.AWAY) if all(getattr(each, name) == identity[name] for name in identity)
    ]
    if earlier:
        joined = change(call.tx, min(earlier, key=lambda each: each.id), "return", **columns)
    else:
        now = {"created_at": call.tx.now, "changed_at": call.tx.now}
        id = call.db.insert(stored.requests, state="waiting", **identity, **columns, **now)
        joined = announce(call.tx, call.db.one(stored.REQUEST_BY_ID, id=id))
    write_needs(call, ledger, joined, [*around, *own], params.resources)
    holders.follow(call.tx, joined)
    dispatch(call.tx)
    return answer(call, call.db.one(stored.REQUEST_BY_ID, id=joined.id))


def waiting_for(call: Call, resources: dict[str, int]) -> str | None:
    """The acting peer's own request for just these, if one is in the queue."""
    same = (Actor.of(call).peer().id, "waiting", resources, False, None)
    live = call.db.all(stored.LIVE)
    return next((IDS.show(r.id) for r in live if (r.peer_id, r.state, r.asked, r.is_command, r.tool) == same), None)


def _process(call: Call, pid: int | None) -> dict[str, object]:
    if pid is None:
        return {"process": call.client.process}
    with contextlib.suppress(ProcessLookupError):
        if process := processes.identify_child(pid, call.client.process):
            return {"process": process, "process_session": os.getsid(pid)}
    raise RoostError("SANDBOXED", "The daemon cannot see the command's process, so no grant could follow it.")


def enclosing_grants(call: Call, ledger: Ledger, marks: str) -> list[Row]:
    """Those of the commands that the caller descends from. Either sign can be lost, so both count."""
    commands = [grant for grant in ledger.granted if grant.is_command]
    lineage = {call.client.process, *call.client.ancestors} if commands else set()
    return [grant for grant in commands if grant.process in lineage or marker(grant) in marks.split()]


def write_needs(call: Call, ledger: Ledger, request: Row, held: list[Row], asked: dict[str, int]) -> None:
    earlier = {need.resource_id: need for need in call.db.all(stored.NEEDS, id=request.id)}
    call.db.run(stored.DROP_NEEDS, id=request.id)
    for name, units in asked.items():
        resource = definitions.find(call, name)
        call.db.insert(
            stored.needs,
            request_id=request.id,
            resource_id=resource.id,
            approved=resource.id in earlier and earlier[resource.id].approved,
            **ledger.beyond(held, resource.id, units),
        )
    for need in call.db.all(stored.NEEDS, id=request.id):
        if need.controller_id and need.units and need.resource_id not in earlier:
            control.ask_controller(call.tx, request, need)


@method("resources.wait", "repeatable")
def wait_for_grant(call: Call, params: AwaitGrant) -> Request:
    """A request once it is granted, or else with what it waits for. One that was refused is an error."""
    found = find(call, params.id)
    keys = [answered(found.id), *[news.about(found.id)] * params.news]
    if found.state == "waiting" and not (params.news and call.was_parked) and call.wait_for(*keys):
        return view(call.tx, found, call.caller.project)
    return answer(call, found)


@method("resources.step_aside", "repeatable")
def step_aside(call: Call, params: NameRequest) -> Request:
    """Stop waiting, but keep the place for a retry. A request that was granted meanwhile stays granted."""
    found = find(call, params.id)
    shown = answer(call, found)
    if found.state == "waiting":
        shown.state = holders.step_aside(call.tx, found).state
    return shown


@method("resources.ended", "repeatable")
def command_ended(call: Call, params: CommandEnded) -> None:
    """For `roost run`: after a normal exit the grant ends at once, and after a kill with the last survivor."""
    found = find(call, params.id)
    if found.state == "granted" and params.killed:
        holders.look_for_survivors(call.tx, found.id)
    elif found.state == "granted":
        holders.release(call.tx, found)
        call.tx.settle()  # The next in the queue hears first.
