"""One client's latency while others flood the daemon or never read its answers."""

import contextlib
import dataclasses
import json
import socket
import statistics
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

import psutil
from bench.harness import FULL, Child, flatten, interleave, repeat, timed
from scratch import BIN, Scratch, require, scratch_home, wait_until

from roost.peers import connect

TARGET = 5
SIZE = dataclasses.replace(FULL, rounds=4)
DEAF_CLIENTS, DEAF_REQUESTS = 10, 2000
DEAF_SAMPLES = 20
"""Few, and just after their requests arrive: a stall comes then, and many quick sends would hide it."""
NORMAL, DEAF = "normal", f"{DEAF_CLIENTS} clients that never read"
FLOODS = {"a flood, one send at a time": 1, "a flood, 250 sends in flight": 250}


def _line(method: str, **params: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"


@contextlib.contextmanager
def _dial(address: str, project: str, name: str) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(_line("hello", path=project, name=name))
        with connection.makefile("rb") as answers:
            require("result" in json.loads(answers.readline()), "the daemon answers a greeting")
        yield connection


def _flood(pipe: Connection, address: str, project: str) -> None:
    """For each number that it is told, keeps that many sends in flight until it is told again."""
    send = _line("messages.send", to="sink", text="x" * 200)
    with _dial(address, project, "flooder") as connection, connection.makefile("rb") as answers:
        while window := pipe.recv():
            stored = refused = 0
            pipe.send("flooding")
            while not pipe.poll():
                connection.sendall(send * window)
                good = sum(b'"result"' in answers.readline() for _ in range(window))
                stored, refused = stored + good, refused + window - good
            pipe.recv()
            pipe.send((stored, refused))


@contextlib.contextmanager
def _deaf_clients(address: str, project: str) -> Iterator[None]:
    with contextlib.ExitStack() as open_ones:
        for connection in [open_ones.enter_context(_dial(address, project, "deaf")) for _ in range(DEAF_CLIENTS)]:
            connection.setblocking(False)
            connection.send(_line("messages.history", limit=1) * DEAF_REQUESTS)
        yield


def _measure(scratch: Scratch) -> dict[str, list[float]]:
    scratch.run(BIN / "roost", "config", "set", "sessions.communication.limits.max_unread", "1000000")
    status = json.loads(scratch.run(BIN / "roost", "daemon", "start", "--json"))
    daemon, where = psutil.Process(status["pid"]), (status["socket"], str(scratch.project))
    for name in ("sink", "deaf", "reader"):
        connect(name, scratch.project).close()
    flooder, stored = Child(scratch, _flood, *where), dict.fromkeys(FLOODS, 0)
    with connect("prober", scratch.project) as me, contextlib.ExitStack() as deaf:
        me.send("deaf", "x" * 50_000)
        before = daemon.memory_info().rss

        def sample() -> float:
            time.sleep(0.005)
            return timed(me.send, "reader", "ping")

        def flooded(label: str, seconds: float) -> list[float]:
            flooder.tell(FLOODS[label])
            flooder.hear()
            samples = repeat(sample, seconds)
            flooder.tell("stop")
            good, refused = flooder.hear()
            require(good and not refused, "the flood's sends are stored")
            stored[label] += good
            return samples

        def beside_the_deaf(_seconds: float) -> list[float]:
            deaf.enter_context(_deaf_clients(*where))
            samples = [sample() for _ in range(DEAF_SAMPLES)]
            wait_until(lambda: daemon.cpu_percent(0.1) == 0, "the daemon comes to rest")
            return samples

        turns = {NORMAL: lambda seconds: repeat(sample, seconds), DEAF: beside_the_deaf}
        turns |= {label: lambda seconds, label=label: flooded(label, seconds) for label in FLOODS}
        samples = {label: flatten(rounds) for label, rounds in interleave(SIZE, turns).items()}
        print("Sends that the floods stored:", stored)
        print(
            f"Each round added {DEAF}, each asking up to {DEAF_REQUESTS:,} times for 50 KB. With the floods, the "
            f"daemon went from {before / 1e6:.0f} to {daemon.memory_info().rss / 1e6:.0f} MB."
        )
    return samples


def run() -> list[str]:
    """The targets missed."""
    with scratch_home() as scratch:
        samples = _measure(scratch)
    missed = []
    for label, seconds in samples.items():
        # The mean shows a stall, which the median does not.
        ratios = {each: each(seconds) / each(samples[NORMAL]) for each in (statistics.median, statistics.mean)}
        if late := max(ratios.values()) > TARGET:
            missed.append(f"a send takes at most {TARGET}x as long beside {label}")
        figures = ", ".join(f"{each.__name__} {each(seconds) * 1000:.2f} ms ({ratios[each]:.1f}x)" for each in ratios)
        worst = f"worst {max(seconds) * 1000:.0f} ms of {len(seconds)} sends"
        print(f"  {'FAIL' if late else 'ok  '} {label}: {figures}, {worst}")
    return missed
