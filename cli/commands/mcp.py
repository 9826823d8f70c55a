"""`roost mcp`: the MCP server that agent products start."""

import click

from ...peers.mcp.relay import Relay
from ...peers.products.bridge import Bridge
from ...peers.protocol.products import PRODUCTS, ProductName
from ..shell import Shell


@click.command()
@click.option("--product", type=click.Choice(list(PRODUCTS)), help="Share the peer of this product's hooks.")
@click.pass_obj
def mcp(shell: Shell, product: ProductName | None) -> None:
    """Serve Roost's tools to an agent, over MCP on stdin and stdout."""
    Relay(Bridge(product, shell.greeting(), shell.name, may_undo_stop=True)).serve()
