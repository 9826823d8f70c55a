"""Resources."""

from typing import Annotated

from pydantic import Field

from ...peers.protocol import RoostError
from ...storage import resources as stored
from ...storage import sessions
from ...storage.database import Row
from ..config.schema import PoolValues
from ..core.call import Call
from ..core.table import Params, method
from ..sessions import directory
from ..sessions.actor import Actor
from ..sessions.models import address
from ..text.explain import quoted
from ..text.resource_names import ResourceName, Variable
from . import control, definitions, holders, requests
from .dispatch import change, dispatch, refuse
from .ledger import Ledger, view
from .models import IDS, Request, Resource


class SetResource(Params):
    name: ResourceName
    capacity: Annotated[int | None, Field(ge=1, le=10**9)] = None
    controller: Annotated[str | None, Field(description="A peer. Empty for none.")] = None
    values: Annotated[PoolValues | None, Field(description="A pool.")] = None
    env: Variable | None = None
    reset: Annotated[bool, Field(description="First forget all that was set before.")] = False


class Choose(Params):
    which: Annotated[str, Field(description="A request's id, or a resource for the acting peer's request for it.")]


class Refuse(requests.NameRequest):
    reason: Annotated[str, Field(max_length=1000)] = ""


def resource_view(call: Call, ledger: Ledger, resource: Row, most_queued: int | None = None) -> Resource:
    defined, here = definitions.define(call.tx, call.caller, resource), call.caller.project
    controller = resource.controller_id and call.db.one(sessions.BY_ID, id=resource.controller_id)
    held = ledger.holders[resource.id]
    return Resource(
        name=resource.name,
        scope="machine" if resource.project_id == stored.MACHINE else "project",
        capacity=defined.capacity,
        in_use=sum(ledger.units(grant, resource.id) for grant in held),
        values=defined.values,
        controller=controller and address(controller.name, controller.project, here),
        holders=[view(call.tx, grant, here) for grant in held],
        queue=[ledger.explained(request, here) for request in ledger.queues[resource.id][:most_queued]],
    )


@method("resources.list", "repeatable", in_client=True)
def resources(call: Call, _: Params) -> list[Resource]:
    """The resources that have been configured, set or used, as this project sees them."""
    for name in Actor.of(call).settings().resources:
        definitions.find(call, name)
    dispatch(call.tx)
    ledger = Ledger(call.tx)
    seen = [each for each in call.db.all(stored.EVERY) if each.project_id == definitions.owner_of(call, each.name)]
    return [resource_view(call, ledger, resource) for resource in sorted(seen, key=lambda each: each.name)]


@method("resources.set", "changes", in_client=True)
def set_resource(call: Call, params: SetResource) -> Resource:
    """Change a resource for everyone, over the configuration. A lower capacity interrupts no holder."""
    control.check_caller(call)
    before = definitions.find(call, params.name)
    columns = dict.fromkeys(("capacity", "pool", "env", "controller_id") if params.reset else ())
    given = {"capacity": params.capacity, "env": params.env, "pool": params.values}
    columns |= {name: value for name, value in given.items() if value}
    if params.controller is not None:
        controller = params.controller and directory.find(call.tx, call.caller, params.controller)
        control.check_may_control(call, controller and controller.model and controller)
        columns["controller_id"] = controller.id if controller else None
    resource = call.db.update(stored.resources, before, **columns) if columns else before
    call.tx.emit(
        "resource_set", None if resource.project_id == stored.MACHINE else call.caller.project, name=resource.name
    )
    if resource.controller_id != before.controller_id:
        ledger = Ledger(call.tx)
        for request in ledger.waiting:
            for need in ledger.unapproved(request):
                if need.resource_id == resource.id:
                    control.ask_controller(call.tx, request, need)
    dispatch(call.tx)
    return resource_view(call, Ledger(call.tx), resource)


def _chosen(call: Call, which: str, states: tuple[str, ...]) -> Row:
    """Anyone but a model may name another peer's request by its id."""
    peer = Actor.of(call).peer()
    for request in (*call.db.all(stored.LIVE), *call.db.all(stored.AWAY)):
        is_own = request.peer_id == peer.id and request.state in states
        if is_own and which in request.asked and not (request.is_command and request.state == "granted"):
            control.check_own_name(call, peer)
            return request
    if not (which[:1] == "q" and which[1:].isdigit()):
        raise RoostError("NOT_FOUND", f"{peer.name} has no {states[0]} request for {quoted(which)}.")
    request = requests.find(call, which)
    if request.peer_id != peer.id or request.is_command:
        control.check_caller(call)
    control.check_own_name(call, peer)
    return request


@method("resources.release", "changes", in_client=True)
def release_resource(call: Call, params: Choose) -> Request:
    """End a grant. If it is a command's, the command is left running."""
    return view(call.tx, holders.release(call.tx, _chosen(call, params.which, ("granted",))), call.caller.project)


@method("resources.cancel", "changes", in_client=True)
def cancel_request(call: Call, params: Choose) -> Request:
    """Take a request out of the queue, and give up its place."""
    cancelled = change(call.tx, _chosen(call, params.which, ("waiting", "away")), "cancel")
    dispatch(call.tx)
    return view(call.tx, cancelled, call.caller.project)


def _controlled(call: Call, id: str) -> tuple[Row, list[Row]]:
    """A request, and those of its needs that the acting peer decides."""
    request, peer = requests.find(call, id), Actor.of(call).peer()
    needs = [need for need in call.db.all(stored.NEEDS, id=request.id) if need.controller_id == peer.id]
    if not needs:
        raise RoostError("NOT_OWNER", f"{peer.name} is not the controller of a resource that {id} asks for.")
    control.check_caller(call)
    return request, needs


@method("resources.grant", "changes", in_client=True)
def grant_request(call: Call, params: requests.NameRequest) -> Request:
    """For a controller: approve a request. It still waits its turn for free units."""
    request, needs = _controlled(call, params.id)
    if request.state not in ("waiting", "away", "granted"):
        raise RoostError("INVALID_STATE", f"Cannot grant {IDS.show(request.id)}: it is {request.state}.")
    for need in needs:
        call.db.update(stored.needs, need, approved=True)
    call.tx.emit("resource_approved", request.project, id=IDS.show(request.id), peer=request.peer)
    dispatch(call.tx)
    return Ledger(call.tx).explained(requests.find(call, params.id), call.caller.project)


@method("resources.refuse", "changes", in_client=True)
def refuse_request(call: Call, params: Refuse) -> Request:
    """For a controller: refuse a request."""
    request, needs = _controlled(call, params.id)
    reason = f"{Actor.of(call).peer().name} refused {needs[0].name}{': ' + params.reason if params.reason else '.'}"
    refused = refuse(call.tx, request, "REFUSED", reason)
    dispatch(call.tx)
    return view(call.tx, refused, call.caller.project)
