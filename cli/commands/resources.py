"""`roost resources`: capacities, holders and queues."""

import click

from ...peers import grants, rpc
from ...peers.protocol import GRANTS_VARIABLE
from .. import output, suggest
from ..declare import Duration, command, free_text, group
from ..shell import Shell, adding_advice
from .run import parse_resources, units_option, waiting_reporter

_which = click.argument("which", metavar="RESOURCE|ID", shell_complete=suggest.resources)


@group
def resources(shell: Shell) -> None:
    """See and set resources, and hold one without a command. Alone, it lists them."""
    _list(shell)


def _describe_resource(resource: rpc.Resource) -> str:
    """Show a resource's use, a row for each request that holds or awaits it, and why the first in the queue waits."""
    details = [f"{resource['in_use']} of {resource['capacity']} in use"]
    if resource["scope"] == "project":
        details.append("this project's own")
    if resource["values"]:
        details.append(f"a pool of {output.headline(', '.join(resource['values']))}")
    if resource["controller"]:
        details.append(f"controlled by {resource['controller']}")
    rows = [
        (
            f"  {request['id']}",
            "holds" if request["state"] == "granted" else "waits",
            request["resources"][resource["name"]],
            request["peer"],
            f"since {output.local_time(request['since'])}",
            output.headline(request["purpose"]),
        )
        for request in (*resource["holders"], *resource["queue"])
    ]
    queue = resource["queue"]
    why_first_waits = f"  {queue[0]['id']} waits because {queue[0]['reason']}" if queue else None
    return output.joined("\n", f"{resource['name']}: {'; '.join(details)}", output.table(rows), why_first_waits)


def _describe_request(request: rpc.Request) -> str:
    """Show a request's state, with the reason that it waits or the variables that come with its grant."""
    line = f"{request['id']} {request['state']}: {', '.join(request['resources'])} for {request['peer']}"
    if request["state"] == "waiting":
        return f"{line} ({request['reason']})"
    return "\n".join([line, *(f"{name}={value}" for name, value in request["env"].items() if name != GRANTS_VARIABLE)])


def _list(shell: Shell) -> None:
    example = f"No resources yet. Naming one makes it: `{shell.as_typed('run build -- make')}`."
    shell.report(shell.call(rpc.resources.list()), lambda found: "\n".join(map(_describe_resource, found)) or example)


@command(resources, "list")
def list_(shell: Shell) -> None:
    """List resources, with their holders and queues."""
    _list(shell)


@command(resources, "set")
@click.argument("name", shell_complete=suggest.resources)
@click.option("--capacity", type=click.IntRange(1), metavar="N", help="Units that may be held at once.")
@click.option("--values", metavar="A,B,...", help="Make it a pool of these. 8000-8009 is a range.")
@click.option("--env", metavar="VARIABLE", help="Where a holder finds its value of the pool.")
@click.option("--controller", metavar="PEER", shell_complete=suggest.peers, help="Have this peer decide each request.")
@click.option("--no-controller", is_flag=True, help="Grant requests in turn again.")
@click.option("--reset", is_flag=True, help="Forget what was set here, and follow the configuration again.")
def set_(
    shell: Shell,
    name: str,
    capacity: int | None,
    values: str | None,
    env: str | None,
    controller: str | None,
    no_controller: bool,
    reset: bool,
) -> None:
    """Change a resource, over what the configuration says."""
    call = rpc.resources.set(
        name=name,
        capacity=capacity,
        values=[value.strip() for value in values.split(",")] if values else None,
        env=env,
        controller="" if no_controller else controller,
        reset=reset,
    )
    shell.report(shell.call(call), _describe_resource)


@command(resources)
@click.argument("names", metavar="RESOURCE...", nargs=-1, required=True, shell_complete=suggest.resources)
@units_option
@click.option("--wait", "--timeout", type=Duration(), help="Exit 124 after this long; by default, the configured wait.")
@click.option("--reason", default="", metavar="TEXT", help="Shown to those who wait, and to a controller.")
def request(shell: Shell, names: tuple[str, ...], units: int, wait: float | None, reason: str) -> None:
    """Hold resources for the acting peer, until `release` or the end of its session."""
    wait = shell.run(grants.usual_wait(shell.link)) if wait is None else wait
    steps = grants.acquire(
        shell.link, wait, waiting_reporter(), resources=parse_resources(names, units), purpose=reason
    )
    shell.report(shell.run(steps), _describe_request)


def _end_request(shell: Shell, ending: rpc.Call[rpc.Request]) -> None:
    """Send a call that releases or cancels a request, and report the request."""
    with adding_advice(
        "NOT_FOUND", f"Another peer's, or a command's, goes by its id in `{shell.as_typed('resources')}`."
    ):
        shell.report(shell.call(ending), _describe_request)


@command(resources)
@_which
def release(shell: Shell, which: str) -> None:
    """End the acting peer's grant, or any grant by its id."""
    _end_request(shell, rpc.resources.release(which=which))


@command(resources)
@_which
def cancel(shell: Shell, which: str) -> None:
    """Take the acting peer's request out of the queue, or any request by its id."""
    _end_request(shell, rpc.resources.cancel(which=which))


@command(resources)
@click.argument("id")
def grant(shell: Shell, id: str) -> None:
    """As a controller, approve a request. It still waits its turn for free units."""
    shell.report(shell.call(rpc.resources.grant(id=id)), _describe_request)


@command(resources)
@click.argument("id")
@free_text(required=False)
def refuse(shell: Shell, id: str, text: str) -> None:
    """As a controller, refuse a request, with a reason for the requester."""
    shell.report(shell.call(rpc.resources.refuse(id=id, reason=text)), _describe_request)
