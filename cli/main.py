"""The entry point of the `roost` command."""

import gc
import os
import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from .shell import Shell


def main() -> NoReturn:
    # Collecting garbage during imports, and tearing the interpreter down, would take a fifth of a short command's
    # time. That is also why this function ends with `os._exit`.
    gc.disable()
    from .root import execute
    from .shell import Shell

    gc.freeze()
    gc.enable()
    if sys.stdout is None:  # The caller closed stdout. Treat that like a pipe that nobody reads.
        unread, pipe = os.pipe()
        os.close(unread)
        sys.stdout = open(pipe, "w")  # noqa: SIM115
    try:
        status = execute(sys.argv[1:], Shell(run_session=_run_session))
        sys.stdout.flush()
    except BrokenPipeError:
        status = 141  # A shell shows this status for a command that SIGPIPE killed.
    os._exit(status)


def _run_session(shell: "Shell") -> int:
    """Run the interactive session, whose many imports no other command should pay for."""
    from .session.loop import run

    return run(shell)
