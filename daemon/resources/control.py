"""Who may control resources, and asking a resource's controller about a request.

To control is to change a resource, decide on a request, or end another peer's. A model may do so only if the person
allows it. A resource's controller is a peer that must approve each request for it.
"""

from dataclasses import replace

from ...peers.protocol import RoostError
from ...storage import sessions
from ...storage.resources import NeedRecord, ResourceRequestRecord
from ...storage.sessions import PeerRecord
from ..config.overrides import Overrides
from ..config.resolver import kept_settings
from ..core.transaction import Transaction
from ..messaging import system_mail
from ..sessions.actor import Actor
from .definitions import configured
from .models import IDS
from .views import describe

_NO_OVERRIDES = Overrides(None, None, {}, []).store()


def check_model_may_control(tx: Transaction, model: PeerRecord) -> None:
    """Raise NOT_ALLOWED unless the person has allowed this model to control resources."""
    if not kept_settings(tx, model).sessions.communication.allow_resource_control:
        raise RoostError(
            "NOT_ALLOWED",
            f"{model.name} is a model, which may control resources only if the person allows it: "
            "`roost config set sessions.communication.allow_resource_control true`.",
        )


def check_may_control(tx: Transaction, actor: Actor) -> None:
    """Raise NOT_ALLOWED if the actor is, or runs under, a model that may not control resources."""
    if model := actor.model():
        check_model_may_control(tx, model)


def check_may_use_grants_of(tx: Transaction, actor: Actor, peer: PeerRecord) -> None:
    """Refuse a model that acts under the name of another session's peer, unless it may control resources.

    Under that name it could use or release the peer's grants.
    """
    if not peer.session or not actor.client or peer.process == actor.client.process:
        return
    model = actor.enclosing_model()
    if model and model.id != peer.id and actor.is_held_outside(peer, model):
        check_model_may_control(tx, model)


def check_overrides(tx: Transaction, actor: Actor, name: str) -> None:
    """Refuse a model that changes a resource's scope or size by its own overrides, unless it may control resources.

    Overrides are `--set` and environment variables. Those with which the model's session began are accepted.
    """

    def limits_under(overrides: str) -> tuple[str, int | None, list[str]]:
        settings = configured(tx, replace(actor.caller, overrides=overrides), name)
        return settings.scope, settings.capacity, settings.values

    limits = limits_under(actor.caller.overrides)
    if limits == limits_under(_NO_OVERRIDES):
        return
    model = actor.enclosing_model()
    if model and limits != limits_under(model.overrides):
        check_model_may_control(tx, model)


def ask_controller(tx: Transaction, request: ResourceRequestRecord, need: NeedRecord) -> None:
    """Send the controller of a need's resource a message that asks it to grant or refuse the request."""
    controller = tx.db.require(sessions.peers, need.controller_id)
    id = IDS.show(request.id)
    units = f"{need.units} units of " if need.units > 1 else ""
    text = (
        f"{describe(request, controller.project)} asks for {units}{need.name}. "
        f"Answer with `roost resources grant {id}` or `roost resources refuse {id} REASON`."
    )
    system_mail.tell(tx, controller, f"resource {need.name}", text)
