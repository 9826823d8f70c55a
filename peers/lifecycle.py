"""Starting and stopping the daemon.

Two locks leave one daemon. Starters take turns at `start.lock` and connect again before they start
anything. The daemon holds `daemon.lock` for life. Neither file is ever removed.
"""

import contextlib
import errno
import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

from .flow import run
from .link import dial, request, sandboxed
from .protocol import VERSION, RoostError
from .protocol.home import Home, open_private

_ANSWER_SECONDS = 30.0
_INVISIBLE_SECONDS = 1.0
_RETRY_SECONDS = 0.01
_KEPT_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "LANG", "LC_ALL", "LC_CTYPE")


def start(home: Home, *, undo_stop: bool) -> socket.socket:
    """A connection to the daemon, which is started if there is none."""
    if not undo_stop and not os.path.isdir(home.path):
        raise RoostError("DAEMON_UNAVAILABLE", f"{home.path} was removed. Connect again to start afresh.")
    with _turn(home):
        if not undo_stop and os.path.exists(home.stop_marker):
            raise RoostError("DAEMON_STOPPED", "The daemon was stopped. Any roost command starts it again.")
        return _reach(home) or _launch(home)


def restart(home: Home, *, if_older: bool = False) -> socket.socket:
    """Replace the daemon in one turn, so that no older client can start its own in between."""
    with _turn(home):
        _stop(home, {"if_older_than": VERSION if if_older else None})
        return _reach(home) or _launch(home)


def stop(home: Home) -> bool:
    """Stop the daemon until the next new command. Says whether one was running."""
    if not os.path.isdir(home.path):
        return False
    with _turn(home):
        os.close(open_private(home.stop_marker, os.O_CREAT))
        return _stop(home, {})


@contextlib.contextmanager
def kept_down(home: Home) -> Iterator[None]:
    """Stop the daemon, and have every starter wait."""
    with _turn(home):
        _stop(home, {})
        yield


def status(home: Home) -> dict[str, Any]:
    with contextlib.suppress(ConnectionError):
        if connection := _reach(home):
            with connection:
                return run(request(connection, "daemon.status", {}))
    return {"running": False, "pid": None, "socket": home.socket, "version": None}


@contextlib.contextmanager
def _turn(home: Home) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        try:
            home.create()
            fcntl.flock(held.enter_context(open(home.start_lock, "a", opener=open_private)), fcntl.LOCK_EX)
        except OSError as error:
            if error.errno in (errno.EPERM, errno.EACCES, errno.EROFS):
                raise sandboxed(f"Writing to {error.filename} is not permitted") from None
            raise RoostError("DAEMON_UNAVAILABLE", f"Cannot use {home.path}: {error.strerror}.") from None
        yield


def _lock_holder(home: Home) -> int | None:
    """The pid of the living daemon, which is 0 until it has written it; None if there is no daemon."""
    with contextlib.suppress(FileNotFoundError), open(home.daemon_lock) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(lock.read() or 0)
    return None


def _reach(home: Home) -> socket.socket | None:
    """Connect to a living daemon, even one that is still starting or whose socket was deleted."""
    began = time.monotonic()
    while not (connection := dial(home)):
        pid = _lock_holder(home)
        if pid is None:
            return None
        waited = time.monotonic() - began
        try:
            if pid:
                # Asks it to bind again. SIGURG is ignored by default, so it cannot harm another process.
                os.kill(pid, signal.SIGURG)
        except (ProcessLookupError, PermissionError):
            if waited > _INVISIBLE_SECONDS:
                raise sandboxed("A daemon is running, but its socket and its process are hidden") from None
        if waited > _ANSWER_SECONDS:
            raise RoostError("DAEMON_UNAVAILABLE", f"The daemon (pid {pid}) is not listening. See {home.log}.")
        time.sleep(_RETRY_SECONDS)
    return connection


def _stop(home: Home, params: dict[str, Any]) -> bool:
    connection = _reach(home)
    if not connection:
        return False
    with connection, contextlib.suppress(ConnectionError):
        if not run(request(connection, "daemon.stop", params))["stopping"]:
            return False
    deadline = time.monotonic() + _ANSWER_SECONDS
    while (pid := _lock_holder(home)) is not None:
        if time.monotonic() > deadline:
            raise RoostError("DAEMON_UNAVAILABLE", f"The daemon (pid {pid}) has not exited. See {home.log}.")
        time.sleep(_RETRY_SECONDS)
    return True


def daemon_variables(home: Home) -> dict[str, str]:
    # The user's own git first: an older one may not understand their repositories.
    git = os.path.dirname(os.path.abspath(shutil.which("git") or "/usr/bin/git"))
    return {"ROOST_HOME": home.path, "PATH": f"{git}:{os.defpath}:/usr/local/bin:/opt/homebrew/bin"}


def _launch(home: Home) -> socket.socket:
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ} | daemon_variables(home)
    # The daemon closes this pipe once it serves. What it wrote before says how the start went.
    said = subprocess.run(
        [sys.executable, "-P", "-m", "roost.daemon"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd="/",
        env=environment,
        start_new_session=True,
    ).stdout.decode(errors="replace")
    if connection := _reach(home):
        return connection
    last_line = said.strip().rpartition("\n")[2]
    if last_line in ("", "ready"):
        raise ConnectionResetError("it was killed as it started")
    if last_line.startswith("{"):
        raise RoostError(**json.loads(last_line))
    raise RoostError("DAEMON_UNAVAILABLE", f"The daemon could not start:\n{said.strip()}")
