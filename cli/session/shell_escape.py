"""`!COMMAND`: running a shell command from the session."""

import os
import signal
import subprocess
import sys

from .. import output
from ..following import handling_signals


def run_in_foreground(command: list[str], directory: str | None = None) -> int:
    """Run a command on the person's terminal, and return its exit status as a shell would show it.

    In a script the command gets no input, since stdin holds the script's later lines.
    """
    with handling_signals(lambda *_: None, [signal.SIGINT]):  # The command decides what Ctrl-C means.
        status = subprocess.call(command, cwd=directory, stdin=None if sys.stdin.isatty() else subprocess.DEVNULL)
    return 128 - status if status < 0 else status


def run(line: str, directory: str) -> int:
    """Run a line in the person's own shell, say so if it fails, and return its exit status."""
    if not line.strip():
        output.note("roost: Put a shell command after the !, as in !git status.")
        return 2
    try:
        status = run_in_foreground([os.environ.get("SHELL") or "/bin/sh", "-c", line], directory)
    except (OSError, ValueError) as error:
        output.note(f"roost: Cannot run it: {error}.")
        return 1
    if status:
        output.note(f"roost: It exited with status {status}.")
    return status
