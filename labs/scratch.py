"""A scratch home for a lab, so that it sees nothing of the user's own Roost, agents or settings."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

BIN = Path(sys.executable).parent
PATIENCE_SECONDS = 30


class LabError(Exception):
    """Something is not as the lab says."""


def require(holds: object, claim: str) -> None:
    if not holds:
        raise LabError(f"Expected that {claim}.")


def wait_until(condition: Callable[[], object], claim: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"{claim} within {PATIENCE_SECONDS} s")
        time.sleep(0.002)


class Scratch:
    def __init__(self, folder: Path, cleanup: contextlib.ExitStack) -> None:
        self.folder = folder
        self.cleanup = cleanup
        self.project = folder / "app"
        self.project.mkdir()
        self.env = {
            "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(folder),
            "ROOST_HOME": str(folder / "roost"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def start(self, *command: str | Path, **options: Any) -> subprocess.Popen[bytes]:
        """Start a program in the project. It ends with the scratch home at the latest."""
        process = subprocess.Popen(command, cwd=self.project, env=self.env, **options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def run(self, *command: str | Path, stderr: int = subprocess.PIPE, status: int = 0) -> str:
        """The output of a program that must exit with `status`."""
        # No time-out: with one, `subprocess` polls for the exit, which would show in the benchmark.
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
        )
        if done.returncode != status:
            words = " ".join(map(str, command))
            raise LabError(f"`{words}` exited with {done.returncode}:\n{done.stdout}{done.stderr or ''}")
        return done.stdout

    def commit_all(self) -> None:
        """Make the project a git repository, with all its files in the first commit."""
        self.run("git", "init", "--quiet", "--initial-branch", "main")
        self.run("git", "config", "user.name", "Lab")
        self.run("git", "config", "user.email", "lab@example.com")
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "Begin")

    def processes(self) -> list[psutil.Process]:
        """The living programs that the lab started, detached ones too. The scratch HOME marks them."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("HOME") == self.env["HOME"]:
                    found.append(process)
        return found

    def _kill_all(self) -> bool:
        for process in (found := self.processes()):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        return not found


@contextlib.contextmanager
def scratch_home() -> Iterator[Scratch]:
    """However the block ends, no process or file of it is left."""
    with contextlib.ExitStack() as cleanup:
        # In /tmp, because a socket's path must be short.
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="roost-lab-", dir="/tmp"))
        scratch = Scratch(Path(folder).resolve(), cleanup)
        # The Python client, and what it starts, must see no more of the machine than a command does.
        cleanup.enter_context(mock.patch.dict(os.environ, scratch.env, clear=True))
        cleanup.callback(wait_until, scratch._kill_all, "the lab's processes end")
        yield scratch
