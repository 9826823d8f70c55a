"""`roost top` in a pseudo-terminal, on a large project."""

import json
import os
import pty
import select
import termios
from collections.abc import Callable

import psutil
from scratch import PATIENCE_SECONDS, Scratch, require, scratch_home, wait_until

from roost.peers import Client, connect

from . import report
from .harness import Size, now
from .others import Peers

TARGET_MS = 100
_TASKS_PER_PEER = 50
_GAP_SECONDS = 0.15
METHOD = (
    "At 160x50, with {peers} peers online and a team of {tasks:,} tasks. A change is a peer's new line on what it is "
    "doing, timed from before the request until that text is written to the terminal. A key jumps to the other end of "
    "the peers. First the team stands still; then its tasks, each `true`, go through as fast as they can."
)


class _Terminal:
    def __init__(self, scratch: Scratch) -> None:
        self._near, far = pty.openpty()
        scratch.cleanup.callback(os.close, self._near)
        termios.tcsetwinsize(far, (50, 160))
        scratch.env["TERM"] = "xterm-256color"
        self.process = psutil.Process(scratch.start("roost", "top", stdin=far, stdout=far, stderr=far).pid)
        os.close(far)

    def type(self, keys: str) -> None:
        os.write(self._near, keys.encode())

    def drain(self, seconds: float) -> int:
        """How many bytes it writes in this time."""
        deadline, written = now() + seconds, 0
        while (left := deadline - now()) > 0 and select.select([self._near], [], [], left)[0]:
            written += len(os.read(self._near, 65536))
        return written

    def time_until(self, text: str, cause: Callable[..., object], *arguments: str) -> float:
        began, seen = now(), b""
        cause(*arguments)
        while text.encode() not in seen:
            left = max(0, began + PATIENCE_SECONDS - now())
            require(left and select.select([self._near], [], [], left)[0], f"the screen shows {text}")
            seen += os.read(self._near, 65536)
        return now() - began


def _sample(size: Size, screen: _Terminal, first: Client, label: str) -> tuple[list[float], list[float]]:
    changes, keys = [], []
    for number in range(size.rounds**2 // 2 + 1):
        text = f"{label}-{number}."
        changes.append(screen.time_until(text, first.update, text))
        for key, shown in (("G", "the-last-peer"), ("g", text)):
            screen.drain(min(_GAP_SECONDS, size.idle_seconds))
            keys.append(screen.time_until(shown, screen.type, key))
    return changes, keys


def run(size: Size, peers: Peers) -> None:
    tasks = size.claims
    online = max(2, tasks // _TASKS_PER_PEER)
    report.heading("roost top", METHOD.format(peers=online, tasks=tasks))
    with scratch_home() as scratch:
        work = [{"id": f"t{number}", "run": "true", "after": ["gate"]} for number in range(tasks - 1)]
        os.mkfifo(gate := scratch.project / "gate")
        (scratch.project / "big.json").write_text(json.dumps({"tasks": [{"id": "gate", "run": "cat gate"}, *work]}))
        scratch.run("roost", "--as", "b-lead", "team", "run", "big.json", "--jobs", "2", "--detach")
        names = [f"{'c' if number else 'a'}{number:03}" for number in range(online - 1)]
        first, *_, last = (scratch.cleanup.enter_context(connect(name, scratch.project)) for name in [*names, "z"])
        last.update("the-last-peer")
        wait_until(lambda: first.team("big").counts.get("running"), "the team starts")
        screen = _Terminal(scratch)
        screen.time_until(names[0], lambda: None)
        screen.type("2")
        screen.drain(size.idle_seconds / 5)
        still = _sample(size, screen, first, "still")
        screen.drain(size.idle_seconds / 5)
        before = sum(screen.process.cpu_times()[:2])
        idle_bytes = screen.drain(size.idle_seconds)
        idle_ms = round((sum(screen.process.cpu_times()[:2]) - before) * 1000)
        gate.write_text("")
        busy = _sample(size, screen, first, "busy")
        left = first.overview().teams[0].counts.get("pending", 0)
    timings = dict(zip(("change", "key", "change, team busy", "key, team busy"), (*still, *busy), strict=True))
    report.table([{"to the screen": name, **report.times(seconds)} for name, seconds in timings.items()])
    print(f"{left:,} tasks were still pending after the last sample.")
    change_ms = report.percentile(timings["change"], 50) * 1000
    report.verdict(f"a change shows within {TARGET_MS} ms", f"p50 {change_ms:.0f} ms", change_ms <= TARGET_MS)
    idle = f"{idle_bytes} bytes and {idle_ms} ms of CPU in {size.idle_seconds:g} s"
    report.verdict("nothing is drawn while nothing changes", idle, idle_bytes == 0)
