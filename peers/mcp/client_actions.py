"""Steps of a tool call that need the agent's own environment, which the daemon never has. On the wire: `errand`."""

import contextlib

from .. import rpc, work
from ..completion import run_check
from ..link import Link
from ..products.cancellable_call import CancellableCall


def run(link: Link, action: rpc.Errand, session: str | None, cancellable: CancellableCall) -> object:
    """Run a goal's check and give its result, or start a team in the agent's session and give the team's id."""
    if action["name"] == "check":
        return run_check(rpc.Command(**action["params"]))
    launch = {"start_team": work.start_team, "run_team": work.run_team}[action["name"]]
    with contextlib.closing(Link(link.home, {**link.hello, "session": session})) as session_link:
        return cancellable.run(launch(session_link, **action["params"]), seconds=None)["id"]
