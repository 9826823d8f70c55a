"""What the figures were taken on."""

import contextlib
import os
import platform
import sqlite3
from pathlib import Path

import psutil
from scratch import scratch_home

from .harness import Size, repeat, timed
from .others import Peers
from .report import times


def _processor() -> str:
    with contextlib.suppress(FileNotFoundError):
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def _file_system(folder: Path) -> str:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    return max(mounts, key=lambda mount: len(mount.mountpoint)).fstype


def _commits(folder: Path, size: Size) -> list[float]:
    with contextlib.closing(sqlite3.connect(folder / "commits.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; CREATE TABLE notes (text)"
        )
        return repeat(lambda: timed(database.execute, "INSERT INTO notes VALUES (zeroblob(100))"), size.turn_seconds)


def describe(size: Size, peers: Peers) -> None:
    memory_gib = psutil.virtual_memory().total / 2**30
    print(f"Machine: {_processor()}, {os.cpu_count()} cores, {memory_gib:.0f} GiB, load {os.getloadavg()[0]:.1f}")
    print(f"System: {platform.platform()}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    with scratch_home() as scratch:
        for program in ("roost", *peers.values()):
            print(f"Program: {scratch.run(program, '--version').splitlines()[0].partition(' sha=')[0]}")
        commit, file_system = times(_commits(scratch.folder, size)), _file_system(scratch.folder)
    print(f"One SQLite FULL commit, on {file_system}: p50 {commit['p50 ms']} ms, p99 {commit['p99 ms']} ms")
    print(f"Rounds: {size.rounds}, in which the contestants take turns. Below 100 samples, p99 is the slowest one.")
