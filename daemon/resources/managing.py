"""Changing a resource, and a controller's decisions on requests."""

from ...peers.protocol import RoostError
from ...storage import resources as stored
from ...storage.resources import NeedRecord, ResourceRecord, ResourceRequestRecord
from ..core.transaction import Transaction
from ..sessions import directory
from ..sessions.actor import Actor
from . import control, definitions, dispatch
from .live_requests import LiveRequests
from .models import IDS, SetResource


def set_resource(tx: Transaction, actor: Actor, given: SetResource) -> ResourceRecord:
    """Store the parts of a resource's definition that are given. A new controller is asked about waiting requests."""
    control.check_may_control(tx, actor)
    before = definitions.find_or_create(tx, actor, given.name)
    values = stored.resources.values
    columns = values(capacity=None, pool=[], env=None, controller_id=None) if given.reset else values()
    if given.capacity:
        columns |= values(capacity=given.capacity)
    if given.env:
        columns |= values(env=given.env)
    if given.values:
        columns |= values(pool=given.values)
    if given.controller:
        controller = directory.find(tx, actor.caller, given.controller)
        if controller.model:
            control.check_model_may_control(tx, controller)
        columns |= values(controller_id=controller.id)
    elif given.controller == "":
        columns |= values(controller_id=None)
    resource = tx.db.update(stored.resources, before, **columns) if columns else before
    tx.emit("resource_set", None if resource.project_id == stored.MACHINE else actor.project, name=resource.name)
    if resource.controller_id != before.controller_id:
        _ask_about_waiting_requests(tx, resource)
    dispatch.dispatch(tx)
    return resource


def _ask_about_waiting_requests(tx: Transaction, resource: ResourceRecord) -> None:
    live = LiveRequests(tx.db)
    for request in live.waiting:
        for need in live.unapproved(request):
            if need.resource_id == resource.id:
                control.ask_controller(tx, request, need)


def approve(tx: Transaction, actor: Actor, request: ResourceRequestRecord) -> ResourceRequestRecord:
    """Approve the needs of a request that the actor controls, and return the request, which may now be granted."""
    needs = _controlled_needs(tx, actor, request)
    if request.state not in ("waiting", "away", "granted"):
        raise RoostError("INVALID_STATE", f"Cannot grant {IDS.show(request.id)}: it is {request.state}.")
    for need in needs:
        tx.db.update(stored.needs, need, approved=True)
    tx.emit("resource_approved", request.project, id=IDS.show(request.id), peer=request.peer)
    dispatch.dispatch(tx)
    return tx.db.require(stored.requests, request.id)


def refuse(tx: Transaction, actor: Actor, request: ResourceRequestRecord, reason: str) -> ResourceRequestRecord:
    """Refuse a request for a resource that the actor controls. The reason may be empty."""
    needs = _controlled_needs(tx, actor, request)
    ending = f": {reason}" if reason else "."
    refused = dispatch.refuse(tx, request, "REFUSED", f"{actor.peer().name} refused {needs[0].name}{ending}")
    dispatch.dispatch(tx)
    return refused


def _controlled_needs(tx: Transaction, actor: Actor, request: ResourceRequestRecord) -> list[NeedRecord]:
    """Return the needs of a request that the acting peer decides. Raise if there are none, or it may not decide."""
    peer = actor.peer()
    needs = [need for need in tx.db.all(stored.NEEDS, id=request.id) if need.controller_id == peer.id]
    if not needs:
        id = IDS.show(request.id)
        raise RoostError("NOT_OWNER", f"{peer.name} is not the controller of a resource that {id} asks for.")
    control.check_may_control(tx, actor)
    return needs
