"""Controller mode: a named peer decides each request for a resource. Nothing is granted by default."""

from ...peers.protocol import RoostError
from ...storage import sessions
from ...storage.database import Row
from ..call import Call
from ..messaging import bulletins
from ..sessions.rights import model_behind
from ..transaction import Transaction
from .ledger import describe
from .models import IDS


def check_may_control(call: Call, model: Row) -> None:
    if model and not call.tx.engine.config.resolve_kept(model).settings.sessions.communication.allow_resource_control:
        raise RoostError(
            "NOT_ALLOWED",
            f"{model.name} is a model, which may control resources only if the person allows it: "
            "`roost config set sessions.communication.allow_resource_control true`.",
        )


def check_caller(call: Call) -> None:
    check_may_control(call, model_behind(call))


def ask_controller(tx: Transaction, request: Row, need: Row) -> None:
    controller, id = tx.db.one(sessions.BY_ID, id=need.controller_id), IDS.show(request.id)
    units = f"{need.units} units of " if need.units > 1 else ""
    text = (
        f"{describe(request, controller.project)} asks for {units}{need.name}. "
        f"Answer with `roost resources grant {id}` or `roost resources refuse {id} REASON`."
    )
    bulletins.tell(tx, controller, f"resource {need.name}", text)
