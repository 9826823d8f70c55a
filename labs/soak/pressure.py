"""One client's latency while others flood the daemon or never read its answers."""

import contextlib
import json
import socket
import statistics
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

import psutil
from bench.harness import Child, Size, flatten, interleave, repeat, timed
from scratch import BIN, Scratch, require, scratch_home

from roost.peers import connect

TARGET = 5
SIZE = Size(rounds=4, turn_seconds=0.75, idle_seconds=0, queued=0, claims=0)
DEAF_CLIENTS, DEAF_REQUESTS = 10, 2000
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


def _ask_and_never_read(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.sendall(_line("messages.history", limit=1) * DEAF_REQUESTS)


def _measure(scratch: Scratch) -> dict[str, list[float]]:
    scratch.run(BIN / "roost", "config", "set", "sessions.communication.limits.max_unread", "1000000")
    status = json.loads(scratch.run(BIN / "roost", "daemon", "start", "--json"))
    daemon, where = psutil.Process(status["pid"]), (status["socket"], str(scratch.project))
    for name in ("sink", "deaf", "reader"):
        connect(name, scratch.project).close()
    flooder, stored = Child(scratch, _flood, *where), dict.fromkeys(FLOODS, 0)
    with connect("prober", scratch.project) as me, contextlib.ExitStack() as deaf:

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

        turns = {NORMAL: lambda seconds: repeat(sample, seconds)}
        turns |= {label: lambda seconds, label=label: flooded(label, seconds) for label in FLOODS}
        samples = {label: flatten(rounds) for label, rounds in interleave(SIZE, turns).items()}
        print("Sends that the floods stored:", stored)

        me.send("deaf", "x" * 50_000)
        before = daemon.memory_info().rss
        for _ in range(DEAF_CLIENTS):
            connection = deaf.enter_context(_dial(*where, "deaf"))
            deaf.callback(connection.shutdown, socket.SHUT_RDWR)
            threading.Thread(target=_ask_and_never_read, args=[connection], daemon=True).start()
        samples[DEAF] = repeat(sample, SIZE.rounds * SIZE.turn_seconds)
        print(
            f"With {DEAF}, each asking {DEAF_REQUESTS:,} times for 50 KB, the daemon went from "
            f"{before / 1e6:.0f} to {daemon.memory_info().rss / 1e6:.0f} MB."
        )
    return samples


def run() -> list[str]:
    """The targets missed."""
    with scratch_home() as scratch:
        samples = _measure(scratch)
    normal, missed = statistics.median(samples[NORMAL]), []
    for label, seconds in samples.items():
        median = statistics.median(seconds)
        if late := median > TARGET * normal:
            missed.append(f"a send takes at most {TARGET}x as long beside {label}")
        print(
            f"  {'FAIL' if late else 'ok  '} {label}: median {median * 1000:.2f} ms ({median / normal:.1f}x), "
            f"worst {max(seconds) * 1000:.0f} ms, {len(seconds)} sends"
        )
    return missed
