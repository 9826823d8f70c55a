"""Daemons and commands as forks of processes that have already done their imports, which are most of their cost."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

from roost.peers import lifecycle

# A fork can show others its own environment only on Linux.
AVAILABLE = sys.platform == "linux"
_LANGUAGE = {"LANG": "C.UTF-8"}
_READ_AT_START = ("LANG", "LC_", "PYTHON", "TZ", "LD_")
_ROOM_BYTES = 16384


def _suits_a_fork(env):
    read_at_start = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
    return read_at_start == _LANGUAGE and len(json.dumps(env, default=os.fspath)) < _ROOM_BYTES


def _umask():
    return int(Path("/proc/self/status").read_text().partition("Umask:")[2].split()[0], 8)


def _feed(pipe, input):
    with contextlib.suppress(BrokenPipeError), open(pipe, "wb") as file:
        file.write(input)


def _drain(pipe):
    with open(pipe, "rb") as file:
        return file.read()


class Forks:
    def __init__(self, folder):
        self._folder = folder

    def run(self, args, *, input=b"", timeout=None, **options):
        """As `subprocess.run` of the `roost` command, with its output captured."""
        if not _suits_a_fork(options["env"]):
            return subprocess.run(args, input=input, capture_output=True, timeout=timeout, **options)
        (stdin, feed), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()
        # Not waited for: after a time-out, its threads end when the test's processes do.
        pool = ThreadPoolExecutor(3)
        pool.submit(_feed, feed, input)
        printed = pool.map(_drain, (out, err), timeout=timeout)
        pool.shutdown(wait=False)
        status = self._order("command", args, [stdin, stdout, stderr], timeout, **options)
        return subprocess.CompletedProcess(args, status, *printed)

    def _run_daemon(self, args, *, stdin, stdout, stderr, **options):
        if not _suits_a_fork(options["env"]):
            return subprocess.run(args, stdin=stdin, stdout=stdout, stderr=stderr, **options)
        assert (stdin, stdout, stderr) == (subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT)
        out, said = os.pipe()
        status = self._order("daemon", args, [os.open(os.devnull, os.O_RDWR), said, os.dup(said)], None, **options)
        return subprocess.CompletedProcess(args, status, _drain(out))

    def _order(self, program, args, streams, timeout, *, cwd, env, start_new_session=False):
        """The exit status. The streams are closed here."""
        order = {"args": args, "env": env, "cwd": cwd, "umask": _umask(), "start_new_session": start_new_session}
        with socket.socket(socket.AF_UNIX) as server, server.makefile("rb") as answer:
            try:
                server.settimeout(timeout)
                server.connect(f"{self._folder}/{program}")
                socket.send_fds(server, [b"."], streams)
            finally:
                for stream in streams:
                    os.close(stream)
            server.sendall(json.dumps(order, default=os.fspath).encode() + b"\n")
            return int(answer.read())

    @contextlib.contextmanager
    def start_daemons(self):
        """This process still decides when to start a daemon, and how. Only the exec becomes a fork."""
        lifecycle.subprocess = SimpleNamespace(**vars(subprocess) | {"run": self._run_daemon})
        try:
            yield
        finally:
            lifecycle.subprocess = subprocess


@contextlib.contextmanager
def serving():
    """One server for each program, so that a command has none of the daemon's modules. Each ends with its stdin."""
    with tempfile.TemporaryDirectory(prefix="roost-forks-", dir="/tmp") as folder, contextlib.ExitStack() as servers:
        room = "." * _ROOM_BYTES
        for program in ("daemon", "command"):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(f"{folder}/{program}")
                listener.listen()
                script, descriptor = Path(__file__).with_name("fork_server.py"), listener.fileno()
                server = subprocess.Popen(
                    [sys.executable, "-P", script, program, folder, str(descriptor), room[:512]],
                    # Python looks at the kind of its streams as it starts, and a fork's are pipes.
                    **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
                    pass_fds=[descriptor],
                    cwd="/",
                    env=_LANGUAGE | {"HOME": folder, "ROOM": room},
                )
            servers.callback(_end, server)
        yield Forks(folder)


def _end(server):
    _, complaints = server.communicate()
    assert server.returncode == 0, complaints.decode()
