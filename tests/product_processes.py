"""A process that stands in for an agent product's, and the children that it starts."""

import contextlib
import itertools
import json
import os
import select
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil

from support import PATIENCE_SECONDS, is_alive, read_line, wait_until

_IDS = itertools.count(1)
_PARENT = """
import contextlib, json, os, socket, subprocess, threading
def run(order, ends):
    child = subprocess.Popen(**json.loads(order), stdin=ends[0], stdout=ends[1], stderr=ends[2])
    for end in ends[:3]:
        os.close(end)
    os.write(ends[3], b"%d\\n" % child.pid)
    with contextlib.suppress(BrokenPipeError):
        os.write(ends[3], b"%d\\n" % child.wait())
orders = socket.socket(fileno=0)
while (received := socket.recv_fds(orders, 65536, 4))[0]:
    threading.Thread(target=run, args=received[:2], daemon=True).start()
"""


def line_from(file):
    return read_line(SimpleNamespace(stdout=file))


def first_to_end(*children):
    ended = select.select([child.news for child in children], [], [], PATIENCE_SECONDS)[0]
    return next(child for child in children if child.news in ended)


def killed(pid):
    psutil.Process(pid).kill()
    wait_until(lambda: not is_alive(pid), "a death")


def _fill(pipe):
    os.set_blocking(pipe, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(pipe, bytes(4096))
    os.set_blocking(pipe, True)


class Process:
    """A product's process, which is the parent of whatever it starts."""

    def __init__(self, world, **env):
        self.world = world
        world.expect_a_client()
        self._orders, theirs = socket.socketpair()
        world._cleanup.enter_context(self._orders)
        with theirs:
            options = {"cwd": world.project, "env": world.env | env, "start_new_session": True}
            self._process = subprocess.Popen([sys.executable, "-IS", "-c", _PARENT], stdin=theirs, **options)
        self._env = options["env"]
        world._cleanup.callback(self.kill)

    def start(self, *args, own_session=True, full_stdout=False, **env):
        """With `full_stdout`, the child stops at its first word."""
        child, theirs = Child(), []
        for name in ("stdin", "stdout", "stderr", "news"):
            ours, other = os.pipe()[:: -1 if name == "stdin" else 1]
            file = open(ours, "wb" if name == "stdin" else "rb", buffering=0)  # noqa: SIM115
            setattr(child, name, self.world._cleanup.enter_context(file))
            theirs.append(other)
        if full_stdout:
            _fill(theirs[1])
        order = {"args": list(map(str, args)), "env": self._env | env, "start_new_session": own_session}
        socket.send_fds(self._orders, [json.dumps(order).encode()], theirs)
        for end in theirs:
            os.close(end)
        child.pid = int(line_from(child.news))
        return child

    def kill(self):
        self._process.kill()
        self._process.wait()


class Child:
    def wait(self):
        return int(line_from(self.news))

    def output(self):
        """All that it printed, once it has ended well."""
        printed = self.stdout.read().decode()
        assert self.wait() == 0, self.stderr.read()
        return printed


def text_of(result):
    """Gemini CLI takes text that is JSON for a missing `structuredContent`, which MCP requires to be an object."""
    text = result["content"][0]["text"]
    with contextlib.suppress(ValueError):
        structured = result.get("structuredContent") or json.loads(text)
        assert isinstance(structured, dict), f"Gemini CLI would fail on {result}"
    return text


class Relay:
    """MCP by hand, on the pipes of a `roost mcp`."""

    def __init__(self, child):
        self.child, self.answers, self._unread = child, {}, b""

    def write(self, **message):
        self.child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.child.stdin.flush()

    def send(self, method, /, **params):
        self.write(id=(id := next(_IDS)), method=method, params=params)
        return id

    def line(self):
        while b"\n" not in self._unread:
            assert select.select([self.child.stdout], [], [], PATIENCE_SECONDS)[0], "the relay says nothing"
            chunk = os.read(self.child.stdout.fileno(), 65536)
            assert chunk, "the relay has ended"
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    def answer(self, id):
        while id not in self.answers:
            answer = json.loads(self.line())
            self.answers[answer["id"]] = answer
        return self.answers.pop(id)

    def text(self, id, is_error=False):
        result = self.answer(id)["result"]
        assert result.get("isError", False) == is_error, result
        return text_of(result)

    def cancel(self, id):
        self.write(method="notifications/cancelled", params={"requestId": id})
        self.answer(self.send("ping"))
