"""`python labs/soak [--kills N] [--seed N] [PART...]`."""

import sys
from pathlib import Path

import click

# Python puts this folder on the path. The shared code of the labs, and this package, are in the one above.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scratch import LabError

from soak import clients, kills, pressure

PARTS = ("kills", "pressure")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--kills", "count", default=200, show_default=True, type=click.IntRange(0), help="Processes to kill.")
@click.option("--seed", default=1, show_default=True, help="Fixes the kills' order and pauses, not the scheduling.")
@click.option("--client", hidden=True, type=click.Choice(clients.NAMES))
def main(parts: tuple[str, ...], count: int, seed: int, client: str | None) -> None:
    """Put Roost under kills and pressure in a scratch home. It exits 1 if a claim does not hold."""
    if client:
        clients.serve(client)
        return
    parts, broken = parts or PARTS, []
    try:
        if "kills" in parts:
            broken += kills.run(count, seed)
        if "pressure" in parts:
            broken += pressure.run()
    except LabError as error:
        raise click.ClickException(str(error)) from None
    if broken:
        raise click.ClickException(f"Not so: {'; '.join(broken)}.")


main(prog_name="python labs/soak")
