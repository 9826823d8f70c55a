"""Which products have connected."""

from typing import Literal

from ...storage import products as stored
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.values import iso

Route = Literal["hooks", "tools"]


class Contact(Result):
    product: str
    route: Route
    at: str


def note(call: Call, product: str, route: Route) -> None:
    call.db.run(stored.NOTE_CONTACT, product=product, route=route, at=call.tx.now)


@method("products.contacts", "reads")
def contacts(call: Call, _: Params) -> list[Contact]:
    """When each product's hooks last began a conversation, and when it last asked for Roost's tools."""
    return [Contact(product=each.product, route=each.route, at=iso(each.at)) for each in call.db.each(stored.CONTACTS)]
