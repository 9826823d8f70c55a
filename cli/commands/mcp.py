"""`roost mcp`."""

import click

from ...peers.mcp.relay import Relay
from ...peers.products.bridge import Bridge
from ...peers.protocol.products import PRODUCTS
from ..shell import Shell


@click.command()
@click.option("--product", type=click.Choice(list(PRODUCTS)), help="Share the peer of this product's hooks.")
@click.pass_obj
def mcp(shell: Shell, product: str | None) -> None:
    """Serve Roost's tools to an agent, over MCP on stdin and stdout."""
    agent = {"name": shell.name, "exact": True} if shell.name else {}
    Relay(Bridge(product or "mcp", shell.greeting(), agent, may_undo_stop=True)).serve()
