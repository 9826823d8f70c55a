"""`roost daemon`. These commands are seldom needed, since any other starts the daemon."""

import os

import click

from ...peers import lifecycle
from .. import output
from ..declare import command, group
from ..shell import Shell


@group
def daemon(shell: Shell) -> None:
    """Start, stop or look at the daemon. Any command that needs it starts it."""
    _status(shell)


def _status(shell: Shell) -> None:
    found = lifecycle.status(shell.home)
    if found["running"]:
        text = f"The daemon is running: version {found['version']}, pid {found['pid']}, socket {found['socket']}"
    else:
        text = "The daemon is not running."
    shell.report(found, text)


@command(daemon)
def start(shell: Shell) -> None:
    """Start the daemon, or replace one that is older."""
    shell.run(shell.link.connect())
    _status(shell)


@command(daemon)
def stop(shell: Shell) -> None:
    """Stop the daemon. Sessions and running work wait for the next command to start it."""
    was_running = lifecycle.stop(shell.home)
    shell.report(lifecycle.status(shell.home), "Stopped." if was_running else "The daemon is not running.")


@command(daemon)
def restart(shell: Shell) -> None:
    """Restart the daemon. Sessions and running work go on."""
    lifecycle.restart(shell.home).close()
    _status(shell)


@command(daemon)
def status(shell: Shell) -> None:
    """Say whether the daemon is running, without starting it."""
    _status(shell)


@command(daemon)
@click.option("--remove", is_flag=True, help="Take it away again.")
def install(shell: Shell, remove: bool) -> None:
    """Have systemd or launchd start the daemon at login, and after a crash. `daemon stop` still holds."""
    from ...peers.setup import service

    if not remove:
        path = service.install(shell.home)
        shell.report({"installed": True, "path": path}, f"Wrote {path}. The daemon now starts at login.")
        return
    path, problem = service.remove(shell.home)
    if problem:
        shell.warn([problem])
    shell.report({"installed": False, "path": path}, f"Removed {path}." if path else "It is not installed.")


@daemon.command("run")
@click.option("--service", is_flag=True, help="Exit 0 at once if the daemon was stopped, or is already running.")
@click.pass_obj
def run(shell: Shell, service: bool) -> None:
    """Be the daemon, in the foreground, until Ctrl-C or SIGTERM."""
    if shell.in_session:
        raise click.UsageError("Run this from a shell, not from a session.")
    if service and (os.path.exists(shell.home.stop_marker) or lifecycle.status(shell.home)["running"]):
        output.note("The daemon was stopped, or is already running.")
        return
    from ...daemon.app import startup

    startup.run(shell.home, lambda: output.note(f"Serving on {shell.home.socket}"))
