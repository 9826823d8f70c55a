"""Controller mode: a named peer decides each request for a resource. Nothing is granted by default."""

from ...peers.protocol import RoostError
from ...storage import sessions
from ...storage.database import Row
from ..config.overrides import Overrides
from ..config.resolver import kept_settings
from ..core.call import Call
from ..core.transaction import Transaction
from ..messaging import system_mail
from ..sessions.actor import Actor
from .definitions import limits
from .ledger import describe
from .models import IDS

_NO_OVERRIDES = Overrides(None, None, {}, []).store()


def check_may_control(call: Call, model: Row) -> None:
    if model and not kept_settings(call.tx, model).sessions.communication.allow_resource_control:
        raise RoostError(
            "NOT_ALLOWED",
            f"{model.name} is a model, which may control resources only if the person allows it: "
            "`roost config set sessions.communication.allow_resource_control true`.",
        )


def check_caller(call: Call) -> None:
    check_may_control(call, Actor.of(call).model())


def check_own_name(call: Call, peer: Row) -> None:
    """A model that acts under the name of another's session is not that peer."""
    model = Actor.of(call).enclosing_model() if peer.session and peer.process != call.client.process else None
    if model and model.id != peer.id and Actor.of(call).is_held_outside(peer, model):
        check_may_control(call, model)


def check_overrides(call: Call, name: str) -> None:
    """To give a resource other limits with `--set` or a variable is to set it."""
    given = limits(call, call.caller.overrides, name)
    if given != limits(call, _NO_OVERRIDES, name):
        model = Actor.of(call).enclosing_model()
        if model and given != limits(call, model.overrides, name):
            check_may_control(call, model)


def ask_controller(tx: Transaction, request: Row, need: Row) -> None:
    controller, id = tx.db.one(sessions.BY_ID, id=need.controller_id), IDS.show(request.id)
    units = f"{need.units} units of " if need.units > 1 else ""
    text = (
        f"{describe(request, controller.project)} asks for {units}{need.name}. "
        f"Answer with `roost resources grant {id}` or `roost resources refuse {id} REASON`."
    )
    system_mail.tell(tx, controller, f"resource {need.name}", text)
