import json
import sys

import trio

from ..link import Link
from ..protocol.home import Home
from .serve import Host

if __name__ == "__main__":
    trio.run(Host(Link(Home(), json.load(sys.stdin), may_undo_stop=False)).serve)
