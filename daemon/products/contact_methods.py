"""Which products have connected."""

from ...storage import products as stored
from ...storage.products import Route
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.values import iso


class Contact(Result):
    product: str
    route: Route
    at: str


@method("products.contacts", "reads")
def contacts(call: Call, _: Params) -> list[Contact]:
    """Say when each product's hooks last began a conversation, and when it last asked for Roost's tools."""
    return [Contact(product=each.product, route=each.route, at=iso(each.at)) for each in call.db.each(stored.CONTACTS)]
