"""The background daemon, as a client starts it. Its last line on stdout says how the start went."""

import gc
import json
import os

from ..peers.protocol import RoostError
from ..peers.protocol.home import Home


def _report_ready() -> None:
    # The starter may be gone by now, and the daemon serves all the same.
    try:
        os.write(1, b"ready\n")
    except BrokenPipeError:
        pass
    finally:
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, 1)
        os.dup2(null, 2)
        os.close(null)


if __name__ == "__main__":
    # As a grandchild it is in nobody's process tree, so ending the starter's tree does not end it.
    if os.fork():
        os._exit(0)
    # Imports make many objects and next to no garbage. `run` turns the collector on again.
    gc.disable()
    from .app.startup import run

    try:
        run(Home(), _report_ready)
    except RoostError as error:
        print(json.dumps({"code": error.code, "message": error.message}), flush=True)
        os._exit(1)
