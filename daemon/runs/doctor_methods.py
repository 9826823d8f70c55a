"""What `roost doctor` and `roost uninstall` ask about work."""

from typing import Annotated

from pydantic import Field

from ...storage import runs as stored
from ..core import processes
from ..core.call import Call
from ..core.table import Params, Result, method
from . import runners


class LiveHost(Result):
    kind: Annotated[
        str, Field(description="The kind of work that the host executes: `team`, `goals`, `plan` or `conversation`.")
    ]
    peer: str
    directory: str
    pid: int


@method("hosts.list", "reads")
def live_hosts(call: Call, _: Params) -> list[LiveHost]:
    """List the hosts that are executing work, in all projects."""
    return [
        LiveHost(kind=host.kind, peer=host.peer, directory=host.directory, pid=processes.pid_of(host.process))
        for host in call.db.each(stored.LIVE_HOSTS)
        if processes.is_alive(host.process)
    ]


class Package(Result):
    runner: str
    package: str


@method("runners.packages", "reads")
def runner_packages(call: Call, _: Params) -> list[Package]:
    """List the npm package that provides each built-in runner's program."""
    return [Package(runner=name, package=each.package) for name, each in runners.BUILT_IN.items() if each.package]
