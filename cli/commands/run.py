"""`roost run`: running a command while holding resources. It is like `flock`, with a fair queue that others can see."""

import contextlib
import os
import shlex
import sys
from collections.abc import Callable

import click

from ...peers import flow, grants, rpc
from ...peers.held_command import HeldCommand, end_by_signal
from ...peers.protocol import GRANTS_VARIABLE, RoostError
from .. import output, suggest
from ..declare import CommandAfterDashes, Duration
from ..shell import Shell

OWN_FAILURE = 125
_PURPOSE_CHARACTERS = 1000

units_option = click.option("--units", type=click.IntRange(1), default=1, metavar="N", help="Of each; or write NAME=N.")


def parse_resources(words: tuple[str, ...], default_units: int) -> dict[str, int]:
    """Parse words such as `build` or `gpu=2,port` into the number of units wanted of each resource."""
    wanted = {}
    for word in ",".join(words).split(","):
        if not word:
            continue
        name, equals, number = word.partition("=")
        if equals and not number.isdecimal():
            raise click.UsageError(f"In {word!r}, a number of units should follow the =.")
        wanted[name] = int(number) if equals else default_units
    return wanted


def waiting_reporter() -> Callable[[rpc.Request], None]:
    """Return a function that prints why a request waits, but only when its place or its reason has changed."""
    last_reported = None

    def report(request: rpc.Request) -> None:
        import re

        nonlocal last_reported
        # A reason may say how long something has lasted, as in " for 12s". That alone is not news.
        standing = request["place"], re.sub(r" for \d\w+", "", request["reason"] or "")
        if standing != last_reported:
            last_reported = standing
            names = ", ".join(request["resources"])
            output.note(
                f"roost: Waiting for {names} as {request['id']}, place {request['place']}: {request['reason']}."
            )

    return report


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
    wanted = parse_resources(resources, units)
    if shell.in_session:
        return _run_in_subprocess(shell, wanted, timeout, argv)
    shell.failure_status = OWN_FAILURE
    command = HeldCommand(argv, shell.link.hello["path"] if shell.path else None)
    purpose = shlex.join(argv).encode(errors="replace").decode()[:_PURPOSE_CHARACTERS]
    grant = shell.run(
        grants.acquire(shell.link, timeout, waiting_reporter(), resources=wanted, purpose=purpose, pid=command.pid)
    )
    held_grants = f"{os.environ.get(GRANTS_VARIABLE, '')} {grant['env'][GRANTS_VARIABLE]}".strip()
    status = command.run(grant["env"] | {GRANTS_VARIABLE: held_grants})
    # If this call fails, the grant still ends, since the daemon sees the process go.
    with contextlib.suppress(RoostError):
        flow.run(shell.link.call(rpc.resources.ended(id=grant["id"], killed=status < 0), outwait_stop=False))
    if status < 0:  # A signal killed the command. End by the same signal, so that the caller sees that.
        end_by_signal(-status)
    return status if status >= 0 else 128 - status


def _run_in_subprocess(shell: Shell, wanted: dict[str, int], timeout: float | None, argv: list[str]) -> int:
    """Carry out a session's `/run` by starting `roost run` as the session's peer, and return its exit status.

    The session cannot run the command itself. It has threads, so it cannot fork, and it must outlive a signal that
    kills the command.
    """
    from ..session.shell_escape import run_in_foreground

    hello = shell.link.hello
    global_options = ["--as", shell.call(rpc.peers.whoami())["name"], "--path", hello["path"]]
    global_options += [f"--set={setting}" for setting in hello.get("set", ())]
    if profile := hello.get("profile"):
        global_options.append(f"--profile={profile}")
    arguments = [f"{name}={units}" for name, units in wanted.items()]
    if timeout is not None:
        arguments.append(f"--timeout={timeout:f}")
    return run_in_foreground([sys.executable, "-P", "-m", "roost.cli", *global_options, "run", *arguments, "--", *argv])
