import contextlib
import json
import sys

import trio

from .. import flow
from ..link import Link
from ..protocol import RoostError
from ..protocol.home import Home
from .serve import Host


def _preload(link: Link) -> None:
    """A conversation's first request then does not wait for the provider's library."""
    from ..agent.providers import preload

    with contextlib.suppress(RoostError):
        preload(flow.run(link.call("agents.endpoints", {})))


if __name__ == "__main__":
    link = Link(Home(), json.load(sys.stdin), may_undo_stop=False)
    if "agent" in sys.argv:
        _preload(link)
    trio.run(Host(link).serve)
