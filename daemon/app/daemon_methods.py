"""The daemon itself. These methods need no `hello`, and every version must keep them as they are."""

import os
from typing import Annotated

from pydantic import Field

from ...peers.protocol import VERSION
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.versions import is_older_than
from ..goals import limits


class DaemonStatus(Result):
    running: bool
    pid: int
    socket: str
    bus: str
    version: str


class Stop(Params):
    if_older_than: Annotated[str | None, Field(description="Stop only if older than this version.")] = None


class Stopping(Result):
    stopping: bool


@method("daemon.status", "reads", needs_hello=False)
def status(call: Call, _: Params) -> DaemonStatus:
    """Which daemon this is."""
    home = call.tx.engine.home
    return DaemonStatus(running=True, pid=os.getpid(), socket=home.socket, bus=home.bus, version=VERSION)


@method("daemon.stop", "repeatable", needs_hello=False)
def stop(call: Call, params: Stop) -> Stopping:
    """Stop the daemon. Sessions and running work go on, and start another unless the home has a `stopped` file."""
    if params.if_older_than and not is_older_than(params.if_older_than):
        return Stopping(stopping=False)
    limits.charge_time(call.tx)
    call.tx.after_commit(call.tx.engine.stop)
    return Stopping(stopping=True)
