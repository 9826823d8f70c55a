"""What a tool needs done in the agent's own environment, which the daemon never has."""

from typing import Any

from ..completion import run_check
from ..link import Link


def run(link: Link, outcome: dict[str, Any]) -> Any:
    return run_check(outcome["errand"]["params"])
