"""A full disk under the mixed load.

The home is on a small tmpfs, in a mount namespace of the lab's own that ends with it. Where that is not allowed, a
limit on the size of the daemon's files stands in for it.
"""

import contextlib
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from scratch import BIN, LabError, Scratch, require, scratch_home

from roost.peers import Client, RoostError, connect

from . import journal, load

UNSHARE = ("unshare", "--map-root-user", "--mount")
MOUNT = ("mount", "-t", "tmpfs", "-o", "size=64m,mode=0700", "tmpfs")
FULL_SECONDS = 3
READS = {
    "peers": lambda me: me.peers(),
    "goals": lambda me: me.goals(),
    "teams": lambda me: me.teams(),
    "resources": lambda me: me.resources(),
    "history": lambda me: me.history(limit=1),
    "events": lambda me: me.event_page(limit=1),
}


def _daemon(scratch: Scratch) -> psutil.Process:
    return psutil.Process(json.loads(scratch.run(BIN / "roost", "daemon", "status", "--json"))["pid"])


@contextlib.contextmanager
def _filled(scratch: Scratch) -> Iterator[None]:
    ballast = Path(scratch.env["ROOST_HOME"], "ballast")
    with contextlib.suppress(OSError), open(ballast, "wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    yield
    ballast.unlink()


@contextlib.contextmanager
def _limited(scratch: Scratch) -> Iterator[None]:
    daemon = _daemon(scratch)
    room = daemon.rlimit(resource.RLIMIT_FSIZE)
    daemon.rlimit(resource.RLIMIT_FSIZE, (1, room[1]))
    yield
    daemon.rlimit(resource.RLIMIT_FSIZE, room)


def _use_up(me: Client) -> None:
    """The database's log has room of its own, which lasts a while. The load's receiver audits these too."""
    for size in (100_000, 2000, 0):
        for _ in range(5000):
            token = f"fill-{time.time_ns():x}"
            try:
                journal.note("sent", token, me.send("receiver-0", token.ljust(size)).id)
            except RoostError as error:
                journal.note("unsent", token, error.code)
                require(error.code == "STORAGE_FAILED" and "roost.db" in error.message, f"a write says why: {error}")
                break
        else:
            require(False, "a write fails on a full disk")


def _failed_reads(scratch: Scratch, me: Client) -> list[str]:
    failed, deadline = [], time.monotonic() + FULL_SECONDS
    while time.monotonic() < deadline:
        for name, read in READS.items():
            try:
                read(me)
            except RoostError as error:
                failed.append(f"{name}: {error}")
        time.sleep(0.1)
    for words in (["status"], ["goals", "list"], ["--as", "prober", "peers", "list"]):
        try:
            scratch.run(BIN / "roost", *words)
        except LabError as error:
            failed.append(str(error))
    return failed


def run_here(*, mounted: bool) -> list[str]:
    """The faults found."""
    print("A full disk:", "a tmpfs of 64 MB." if mounted else "RLIMIT_FSIZE on the daemon, since no tmpfs is mounted.")
    with scratch_home() as scratch:
        if mounted:
            Path(home := scratch.env["ROOST_HOME"]).mkdir()
            scratch.run(*MOUNT, home)
            scratch.cleanup.callback(scratch.run, "umount", "--lazy", home)
        clients, failed = load.start(scratch), []
        with connect("prober", scratch.project) as me:
            # A new daemon would not inherit the limit.
            for kills_the_daemon in (False, mounted):
                with _filled(scratch) if mounted else _limited(scratch):
                    _use_up(me)
                    if kills_the_daemon:
                        _daemon(scratch).kill()
                    failed += _failed_reads(scratch, me)
                load.await_more("sent", "acked", "added", "ran", "started", "ended")
        claims = load.conclude(scratch, clients, ["STORAGE_FAILED"])
        return load.report({"reads go on while the disk is full": failed} | claims)


def _can_mount() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return (
            bool(shutil.which("unshare"))
            and not subprocess.run([*UNSHARE, *MOUNT, folder], capture_output=True).returncode
        )


def run(*, may_mount: bool) -> list[str]:
    if may_mount and _can_mount():
        failed = subprocess.run([*UNSHARE, sys.executable, Path(__file__).parent, "--in-namespace"]).returncode
        return ["Roost copes with a full disk"] if failed else []
    if hasattr(psutil.Process, "rlimit"):
        return run_here(mounted=False)
    print("A full disk: not tried, as this system can neither mount a tmpfs nor limit another process.")
    return []
