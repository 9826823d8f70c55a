"""`roost resources`: capacities, holders and queues."""

from typing import Any

import click

from ...peers import grants
from ...peers.protocol import GRANTS_VARIABLE
from .. import output, suggest
from ..declare import Duration, command, free_text, group
from ..shell import Shell, advising
from .run import news_of_waiting, read_resources, units_option

_which = click.argument("which", metavar="RESOURCE|ID", shell_complete=suggest.resources)


@group
def resources(shell: Shell) -> None:
    """See and set resources, and hold one without a command. Alone, it lists them."""
    _list(shell)


def _describe_resource(resource: dict[str, Any]) -> str:
    details = [
        f"{resource['in_use']} of {resource['capacity']} in use",
        resource["scope"] == "project" and "this project's own",
        resource["values"] and f"a pool of {output.headline(', '.join(resource['values']))}",
        resource["controller"] and f"controlled by {resource['controller']}",
    ]
    rows = [
        (
            f"  {request['id']}",
            "holds" if request["state"] == "granted" else "waits",
            request["resources"][resource["name"]],
            request["peer"],
            f"since {output.clock(request['since'])}",
            output.headline(request["purpose"]),
        )
        for request in (*resource["holders"], *resource["queue"])
    ]
    first = [f"  {request['id']} waits because {request['reason']}" for request in resource["queue"][:1]]
    return "\n".join(
        filter(None, [f"{resource['name']}: {'; '.join(filter(None, details))}", output.table(rows), *first])
    )


def _describe_request(request: dict[str, Any]) -> str:
    line = f"{request['id']} {request['state']}: {', '.join(request['resources'])} for {request['peer']}"
    if request["state"] == "waiting":
        return f"{line} ({request['reason']})"
    return "\n".join([line, *(f"{name}={value}" for name, value in request["env"].items() if name != GRANTS_VARIABLE)])


def _list(shell: Shell) -> None:
    example = f"No resources yet. Naming one makes it: `{shell.spell('run build -- make')}`."
    shell.report(shell.call("resources.list"), lambda found: "\n".join(map(_describe_resource, found)) or example)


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
def set_(shell: Shell, values: str | None, controller: str | None, no_controller: bool, **rest: Any) -> None:
    """Change a resource, over what the configuration says."""
    pool = values and [value.strip() for value in values.split(",")]
    changed = shell.call("resources.set", values=pool or None, controller="" if no_controller else controller, **rest)
    shell.report(changed, _describe_resource)


@command(resources)
@click.argument("names", metavar="RESOURCE...", nargs=-1, required=True, shell_complete=suggest.resources)
@units_option
@click.option("--wait", "--timeout", type=Duration(), help="Exit 124 after this long; by default, the configured wait.")
@click.option("--reason", default="", metavar="TEXT", help="Shown to those who wait, and to a controller.")
def request(shell: Shell, names: tuple[str, ...], units: int, wait: float | None, reason: str) -> None:
    """Hold resources for the acting peer, until `release` or the end of its session."""
    wait = shell.run(grants.usual_wait(shell.link)) if wait is None else wait
    steps = grants.acquire(shell.link, wait, news_of_waiting(), resources=read_resources(names, units), purpose=reason)
    shell.report(shell.run(steps), _describe_request)


def _end(shell: Shell, method: str, which: str) -> None:
    with advising("NOT_FOUND", f"Another peer's, or a command's, goes by its id in `{shell.spell('resources')}`."):
        shell.report(shell.call(method, which=which), _describe_request)


@command(resources)
@_which
def release(shell: Shell, which: str) -> None:
    """End the acting peer's grant, or any grant by its id."""
    _end(shell, "resources.release", which)


@command(resources)
@_which
def cancel(shell: Shell, which: str) -> None:
    """Take the acting peer's request out of the queue, or any request by its id."""
    _end(shell, "resources.cancel", which)


@command(resources)
@click.argument("id")
def grant(shell: Shell, id: str) -> None:
    """As a controller, approve a request. It still waits its turn for free units."""
    shell.report(shell.call("resources.grant", id=id), _describe_request)


@command(resources)
@click.argument("id")
@free_text(required=False)
def refuse(shell: Shell, id: str, text: str) -> None:
    """As a controller, refuse a request, with a reason for the requester."""
    shell.report(shell.call("resources.refuse", id=id, reason=text), _describe_request)
