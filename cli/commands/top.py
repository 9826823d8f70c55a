"""`roost top`."""

import sys
from typing import TextIO

import click

from ...peers.protocol import RoostError
from ..shell import Shell


@click.command()
@click.option("--machine", is_flag=True, help="Begin with every project.")
@click.option("--svg", type=click.File("w", "utf-8"), metavar="FILE", help="Only save a picture of the screen.")
@click.pass_obj
def top(shell: Shell, machine: bool, svg: TextIO | None) -> int:
    """Watch and steer everything on one screen: who needs you, what is stuck, and why. `?` shows the keys."""
    if not svg and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RoostError("INVALID_PARAMS", "`roost top` needs a terminal. `roost status` prints the state once.")
    shell.call("overview.get", machine=machine, limit=1)  # So that a refusal is a sentence, and not a screen.
    from ..top.app import Top

    app = Top(shell.link, machine=machine)
    if svg:
        import asyncio
        import shutil

        from ..top import screenshot as picture

        columns, lines = shutil.get_terminal_size()
        svg.write(asyncio.run(picture.take(app, (columns, lines))))
    else:
        app.run()
    return app.return_code or 0
