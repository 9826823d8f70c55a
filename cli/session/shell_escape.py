"""`!COMMAND`."""

import os
import signal
import subprocess
import sys

from .. import output
from ..following import handling_signals


def call(command: list[str], directory: str | None = None) -> int:
    """With the person's terminal. In a script it gets no input, which is the script's own."""
    with handling_signals(lambda *_: None, [signal.SIGINT]):  # The command decides what Ctrl-C means.
        status = subprocess.call(command, cwd=directory, stdin=None if sys.stdin.isatty() else subprocess.DEVNULL)
    return 128 - status if status < 0 else status


def run(line: str, directory: str) -> int:
    """Run it in the person's shell."""
    if not line.strip():
        output.note("roost: Put a shell command after the !, as in !git status.")
        return 2
    try:
        status = call([os.environ.get("SHELL") or "/bin/sh", "-c", line], directory)
    except (OSError, ValueError) as error:
        output.note(f"roost: Cannot run it: {error}.")
        return 1
    if status:
        output.note(f"roost: It exited with status {status}.")
    return status
