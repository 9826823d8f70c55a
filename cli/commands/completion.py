"""`roost completion`."""

import click
from click.shell_completion import get_completion_class

from ..declare import command
from ..shell import Shell


@command(None)
@click.argument("name", type=click.Choice(["bash", "zsh", "fish"]), metavar="bash|zsh|fish")
def completion(shell: Shell, name: str) -> None:
    """Print the script that makes Tab complete in a shell.

    It completes commands, options and paths, and while the daemon runs also peers, goals, teams, notices,
    resources and settings. It never starts the daemon.
    """
    kind = get_completion_class(name)
    assert kind
    script = kind(click.get_current_context().find_root().command, {}, "roost", "_ROOST_COMPLETE").source()
    shell.report({"shell": name, "script": script}, lambda _: script)
