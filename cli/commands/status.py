"""`roost status`: the one-screen answer."""

import click

from .. import status_view
from ..declare import command
from ..shell import Shell


@command(None)
@click.option("--short", is_flag=True, help="One line for a prompt or tmux. It never starts the daemon.")
def status(shell: Shell, short: bool) -> None:
    """Show what needs you, who is here and what is running.

    With --short it prints nothing when there is nothing to say, or no daemon.
    """
    asked = {} if shell.as_json else {"limit": 1 if short else status_view.SCREEN_ROWS}
    if short:
        found = shell.peek("overview.get", **asked)
        shell.report(found, lambda _: status_view.short(found) if found else "")
    else:
        shell.report(shell.call("overview.get", **asked), lambda found: status_view.screen(found, shell.spell("")))
