"""The entry point."""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Collecting during imports and tearing the interpreter down would be a fifth of a short command's time.
    gc.disable()
    from .root import execute

    gc.freeze()
    gc.enable()
    if sys.stdout is None:  # It was closed, which is to end like a pipe that nobody reads.
        unread, pipe = os.pipe()
        os.close(unread)
        sys.stdout = open(pipe, "w")  # noqa: SIM115
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = 141  # what a shell shows for SIGPIPE
    os._exit(status)
