"""Starts and stops the daemon.

Two locks ensure that there is one daemon. Clients take turns at `start.lock` and connect again before they start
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
from typing import Literal, TypedDict

from . import flow, rpc
from .protocol import VERSION, RoostError
from .protocol.home import Home, dial, open_private, sandbox_error

_ANSWER_SECONDS = 30.0
_HIDDEN_PROCESS_SECONDS = 1.0
_RETRY_SECONDS = 0.01
_KEPT_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "LANG", "LC_ALL", "LC_CTYPE")


class NotRunning(TypedDict):
    """What `status` gives when there is no daemon."""

    running: Literal[False]
    pid: None
    socket: str
    version: None


def start(home: Home, *, undo_stop: bool) -> socket.socket:
    """Connect to the daemon, and start it if there is none.

    Only with `undo_stop` is it started after `roost daemon stop`, or after its home was removed.
    """
    if not undo_stop and not os.path.isdir(home.path):
        raise RoostError("DAEMON_UNAVAILABLE", f"{home.path} was removed. Connect again to start afresh.")
    with _holding_start_lock(home):
        if not undo_stop and os.path.exists(home.stop_marker):
            raise RoostError("DAEMON_STOPPED", "The daemon was stopped. Any roost command starts it again.")
        return _connect_if_alive(home) or _launch(home)


def restart(home: Home, *, if_older: bool = False) -> socket.socket:
    """Replace the daemon, and connect to the new one. With `if_older`, one as new as this client is kept.

    The start lock is held throughout, so that no older client can start its own daemon in between.
    """
    with _holding_start_lock(home):
        _stop(home, if_older_than=VERSION if if_older else None)
        return _connect_if_alive(home) or _launch(home)


def stop(home: Home) -> bool:
    """Stop the daemon until the next new command. Says whether one was running."""
    if not os.path.isdir(home.path):
        return False
    with _holding_start_lock(home):
        os.close(open_private(home.stop_marker, os.O_CREAT))
        return _stop(home)


@contextlib.contextmanager
def kept_down(home: Home) -> Iterator[None]:
    """Stop the daemon. Until the block ends, any client that would start it waits."""
    with _holding_start_lock(home):
        _stop(home)
        yield


def status(home: Home) -> rpc.DaemonStatus | NotRunning:
    """Ask the daemon about itself, without starting one."""
    with contextlib.suppress(ConnectionError):
        if connection := _connect_if_alive(home):
            with connection:
                return flow.run(flow.call_once(connection, rpc.daemon.status()))
    return {"running": False, "pid": None, "socket": home.socket, "version": None}


@contextlib.contextmanager
def _holding_start_lock(home: Home) -> Iterator[None]:
    """Create the home if need be, and wait until no other client is starting or stopping its daemon."""
    with contextlib.ExitStack() as held:
        try:
            home.create()
            fcntl.flock(held.enter_context(open(home.start_lock, "a", opener=open_private)), fcntl.LOCK_EX)
        except OSError as error:
            if error.errno in (errno.EPERM, errno.EACCES, errno.EROFS):
                raise sandbox_error(f"Writing to {error.filename} is not permitted") from None
            raise RoostError("DAEMON_UNAVAILABLE", f"Cannot use {home.path}: {error.strerror}.") from None
        yield


def _daemon_pid(home: Home) -> int | None:
    """The pid of the process that holds `daemon.lock`: 0 until it has written its pid, and None if there is none."""
    with contextlib.suppress(FileNotFoundError), open(home.daemon_lock) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(lock.read() or 0)
    return None


def _connect_if_alive(home: Home) -> socket.socket | None:
    """Connect to a living daemon, even one that is still starting or whose socket was deleted. None if none lives."""
    began = time.monotonic()
    while not (connection := dial(home)):
        pid = _daemon_pid(home)
        if pid is None:
            return None
        waited = time.monotonic() - began
        try:
            if pid:
                # This asks the daemon to bind again. SIGURG is ignored by default, so it cannot harm another process.
                os.kill(pid, signal.SIGURG)
        except (ProcessLookupError, PermissionError):
            if waited > _HIDDEN_PROCESS_SECONDS:
                raise sandbox_error("A daemon is running, but its socket and its process are hidden") from None
        if waited > _ANSWER_SECONDS:
            raise RoostError("DAEMON_UNAVAILABLE", f"The daemon (pid {pid}) is not listening. See {home.log}.")
        time.sleep(_RETRY_SECONDS)
    return connection


def _stop(home: Home, if_older_than: str | None = None) -> bool:
    """Ask the daemon to stop, and wait until it has exited. False if none was running, or it was new enough."""
    connection = _connect_if_alive(home)
    if not connection:
        return False
    with connection, contextlib.suppress(ConnectionError):
        answer = flow.run(flow.call_once(connection, rpc.daemon.stop(if_older_than=if_older_than)))
        if not answer["stopping"]:
            return False
    deadline = time.monotonic() + _ANSWER_SECONDS
    while (pid := _daemon_pid(home)) is not None:
        if time.monotonic() > deadline:
            raise RoostError("DAEMON_UNAVAILABLE", f"The daemon (pid {pid}) has not exited. See {home.log}.")
        time.sleep(_RETRY_SECONDS)
    return True


def daemon_variables(home: Home) -> dict[str, str]:
    """The environment variables that the daemon is given, whether a client or a service manager starts it."""
    # The user's own git first: an older one may not understand their repositories.
    git = os.path.dirname(os.path.abspath(shutil.which("git") or "/usr/bin/git"))
    return {"ROOST_HOME": home.path, "PATH": f"{git}:{os.defpath}:/usr/local/bin:/opt/homebrew/bin"}


def _launch(home: Home) -> socket.socket:
    """Start a daemon process and connect to it. If it fails to start, raise the error that it printed."""
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ} | daemon_variables(home)
    # The daemon closes this pipe once it serves. What it wrote before says how the start went.
    printed = subprocess.run(
        [sys.executable, "-P", "-m", "roost.daemon"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd="/",
        env=environment,
        start_new_session=True,
    ).stdout.decode(errors="replace")
    if connection := _connect_if_alive(home):
        return connection
    last_line = printed.strip().rpartition("\n")[2]
    if last_line in ("", "ready"):
        raise ConnectionResetError("it was killed as it started")
    if last_line.startswith("{"):
        raise RoostError(**json.loads(last_line))
    raise RoostError("DAEMON_UNAVAILABLE", f"The daemon could not start:\n{printed.strip()}")
