"""`roost run`: a fair, visible flock."""

import contextlib
import os
import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

from ...peers import flow, grants
from ...peers.held_command import HeldCommand, end_by_signal
from ...peers.protocol import GRANTS_VARIABLE, RoostError
from .. import output, suggest
from ..declare import CommandAfterDashes, Duration
from ..shell import Shell

OWN_FAILURE = 125
_PURPOSE_CHARACTERS = 1000

units_option = click.option("--units", type=click.IntRange(1), default=1, metavar="N", help="Of each; or write NAME=N.")


def read_resources(words: tuple[str, ...], units: int) -> dict[str, int]:
    wanted = {}
    for word in (word for each in words for word in each.split(",") if word):
        name, equals, number = word.partition("=")
        if equals and not number.isdecimal():
            raise click.UsageError(f"In {word!r}, a number of units should follow the =.")
        wanted[name] = int(number) if equals else units
    return wanted


def news_of_waiting() -> Callable[[dict[str, Any]], None]:
    """Says what a request waits for, whenever more than the clock has changed."""
    last = None

    def say(request: dict[str, Any]) -> None:
        import re

        nonlocal last
        if (now := (request["place"], re.sub(r" for \d\w+", "", request["reason"]))) != last:
            last, names = now, ", ".join(request["resources"])
            output.note(
                f"roost: Waiting for {names} as {request['id']}, place {request['place']}: {request['reason']}."
            )

    return say


@click.command(cls=CommandAfterDashes)
@click.argument("resources", metavar="RESOURCE... -- CMD...", nargs=-1, required=True, shell_complete=suggest.resources)
@units_option
@click.option("--timeout", type=Duration(), help="Give up waiting after this long, and exit 124.")
@click.pass_context
def run(ctx: click.Context, resources: tuple[str, ...], units: int, timeout: float | None) -> int:
    """Wait for a turn at resources, then run CMD with this terminal and exit with its status.

    Several resources are granted all at once. Roost's own failures exit 125.
    """
    shell: Shell = ctx.obj
    if not (argv := ctx.meta["argv"]):
        raise click.UsageError("Give the command after --, as in: roost run build -- make.", ctx)
    wanted = read_resources(resources, units)
    if shell.session:
        return _in_own_process(shell, wanted, timeout, argv)
    shell.failure_status = OWN_FAILURE
    command = HeldCommand(argv, shell.path and shell.link.hello["path"])
    purpose = shlex.join(argv).encode(errors="replace").decode()[:_PURPOSE_CHARACTERS]
    grant = shell.run(
        grants.acquire(shell.link, timeout, news_of_waiting(), resources=wanted, purpose=purpose, pid=command.pid)
    )
    marks = f"{os.environ.get(GRANTS_VARIABLE, '')} {grant['env'][GRANTS_VARIABLE]}".strip()
    status = command.run(grant["env"] | {GRANTS_VARIABLE: marks})
    # Unreported, the grant still ends: the daemon sees the process go.
    with contextlib.suppress(RoostError):
        flow.run(shell.link.call("resources.ended", {"id": grant["id"], "killed": status < 0}, outwait_stop=False))
    if status < 0:
        end_by_signal(-status)
    return status if status >= 0 else 128 - status


def _in_own_process(shell: Shell, wanted: dict[str, int], timeout: float | None, argv: list[str]) -> int:
    """A session has threads, so it cannot fork, and must outlive the command's signals."""
    from ..session.shell_escape import call

    hello = shell.link.hello
    options = ["--as", shell.call("peers.whoami")["name"], "--path", hello["path"]]
    options += [f"--set={each}" for each in hello["set"]] + [f"--profile={hello['profile']}"] * bool(hello["profile"])
    asked = [f"{name}={units}" for name, units in wanted.items()] + (
        [] if timeout is None else [f"--timeout={timeout:f}"]
    )
    return call([sys.executable, "-P", "-m", "roost.cli", *options, "run", *asked, "--", *argv])
