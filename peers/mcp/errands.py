"""What a tool needs done in the agent's own environment, which the daemon never has."""

import contextlib
from typing import Any

from .. import work
from ..completion import run_check
from ..link import Link
from ..products.patience import Patience


def run(link: Link, outcome: dict[str, Any], patience: Patience) -> Any:
    name, params = outcome["errand"]["name"], outcome["errand"]["params"]
    if name == "check":
        return run_check(params)
    launch = {"start_team": work.start_team, "run_team": work.run_team}[name]
    with contextlib.closing(Link(link.home, link.hello | {"session": outcome["session"]})) as agents_own:
        return patience.run(launch(agents_own, **params), None)["id"]
