"""`roost completion`: the scripts for Tab completion in a shell."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from ..declare import command
from ..shell import Shell

_COMPLETERS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@command(None)
@click.argument("name", type=click.Choice(list(_COMPLETERS)), metavar="bash|zsh|fish")
def completion(shell: Shell, name: str) -> None:
    """Print the script that makes Tab complete in a shell.

    It completes commands, options and paths, and while the daemon runs also peers, goals, teams, notices,
    resources and settings. It never starts the daemon.
    """
    root = click.get_current_context().find_root().command
    script = _COMPLETERS[name](root, {}, "roost", "_ROOST_COMPLETE").source()
    shell.report({"shell": name, "script": script}, script)
