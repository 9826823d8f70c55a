"""The greeting. `hello` is the first request on every connection."""

from ...peers.protocol import VERSION, RoostError
from ..config.contributions import REPORT_PROBLEMS
from ..core.call import Call
from ..core.table import method
from ..core.versions import is_older_than
from .greeting import Hello, Welcome, identify


@method("hello", "repeatable", needs_hello=False)
def hello(call: Call, params: Hello) -> Welcome:
    """Say where this connection is, whom it acts for and what it overrides."""
    if is_older_than(params.version):
        raise RoostError(
            "DAEMON_OUTDATED", f"The daemon is version {VERSION}, older than this client. Reinstall Roost."
        )
    caller, warnings = identify(call.tx, call.client, params)
    call.tx.on_rollback(setattr, call.client, "caller", call.client.caller)
    call.client.caller = caller
    warnings += REPORT_PROBLEMS.of(call.tx.engine)(call.tx, caller)
    return Welcome(version=VERSION, project=caller.project, workspace=caller.workspace, warnings=warnings)
