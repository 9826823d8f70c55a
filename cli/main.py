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
    try:
        status = execute(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = 141  # what a shell shows for SIGPIPE
    os._exit(status)
