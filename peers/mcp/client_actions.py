"""Steps of a tool call that need the agent's own environment, which the daemon never has. On the wire: `errand`."""

import contextlib

from .. import rpc, work
from ..completion import run_check
from ..link import Link
from ..products.cancellable_call import CancellableCall


def run(link: Link, action: rpc.Errand, session: str | None, cancellable: CancellableCall) -> object:
    """Do the part of a tool call that the daemon hands back, because it must run in the agent's environment.

    That is either a goal's check, whose result is returned, or the start of a team, whose id is returned.
    """
    if action["name"] == "check":
        return run_check(rpc.Command(**action["params"]))
    launch = {"start_team": work.start_team, "run_team": work.run_team}[action["name"]]
    with contextlib.closing(Link(link.home, {**link.hello, "session": session})) as session_link:
        return cancellable.run(launch(session_link, **action["params"]), seconds=None)["id"]
