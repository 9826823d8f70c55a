"""`roost peers`: who is here."""

from typing import Any

import click

from .. import output
from ..declare import command, group
from ..shell import Shell
from . import messages


@group
def peers(shell: Shell) -> None:
    """See peers and exchange messages. Alone, it lists those that are online."""
    _list(shell, None, False)


for _command in messages.COMMANDS:
    peers.add_command(_command)


def _list(shell: Shell, scope: str | None, all: bool) -> None:
    def describe(found: list[dict[str, Any]]) -> str:
        if not found:
            return (
                "No peer is online. Open a session in another terminal with `roost --as builder`, "
                f"then try `{shell.spell('peers send builder hello')}`."
            )
        rows = [(peer["address"], peer["phase"], peer["unread"], peer["workspace"]) for peer in found]
        return output.table([("NAME", "PHASE", "UNREAD", "WORKSPACE"), *rows])

    shell.report(shell.call("peers.list", scope=scope, all=all), describe)


@command(peers, "list")
@click.argument("scope", type=click.Choice(["workspace", "repository", "machine"]), required=False)
@click.option("--all", is_flag=True, help="Offline peers too.")
def list_(shell: Shell, scope: str | None, all: bool) -> None:
    """List the online peers in a scope, by default the configured one."""
    _list(shell, scope, all)


@command(peers)
def whoami(shell: Shell) -> None:
    """Show the acting peer."""
    shell.report(shell.call("peers.whoami"), lambda peer: f"{peer['name']} in {peer['project']} ({peer['workspace']})")


@command(peers)
@click.argument("old")
@click.argument("new")
def rename(shell: Shell, old: str, new: str) -> None:
    """Rename a peer. It keeps its session, mail and goals."""
    shell.report(shell.call("peers.rename", old=old, new=new), lambda peer: f"{old} is now {peer['address']}.")


@command(peers)
@click.argument("name")
def release(shell: Shell, name: str) -> None:
    """End the session that holds a name, so that another can take it."""
    shell.report(shell.call("peers.release", name=name), lambda peer: f"{peer['address']} is free.")
