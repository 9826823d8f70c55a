"""Requests to the daemon, with keys, reconnection and retries.

Each request in flight has a connection to itself. Threads and tasks can then share a link without a
reader of their own, and abandoning a wait is just closing its connection.
"""

import json
import os
import socket
import time
from typing import Any, TypeVar, overload

from . import typed_keys
from .flow import Exchange, Flow, Pause
from .protocol import MAX_LINE_BYTES, RUN_VARIABLE, VERSION, Call, RoostError
from .protocol.home import Home
from .protocol.products import SHARED_PROCESSES

T = TypeVar("T")
_MAX_TRIES = 20
_MAX_PAUSE_SECONDS = 0.5
_decode_json = json.JSONDecoder().raw_decode
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def greeting(
    path: str | os.PathLike[str] | None = None, profile: str | None = None, settings: list[str] | None = None
) -> dict[str, Any]:
    """The parameters of `hello` that say where this process is and what it overrides."""
    try:
        directory = os.path.abspath(path or ".")
    except FileNotFoundError:
        raise RoostError("INVALID_PARAMS", "The current folder no longer exists. Change to another.") from None
    if not os.path.isdir(directory):
        raise RoostError("INVALID_PARAMS", f"{directory} is not a folder.")
    config = os.environ.get("ROOST_CONFIG")
    return {
        "path": directory,
        "run": os.environ.get(RUN_VARIABLE),
        "conversation": _conversation(),
        "config": os.path.abspath(os.path.expanduser(config)) if config else None,
        "profile": profile or os.environ.get("ROOST_PROFILE") or None,
        "set": settings or [],
        "env": {name: os.environ[name] for name in os.environ if name.startswith("ROOST_")},
    }


def _conversation() -> str | None:
    """The id of the conversation whose agent runs this process, if its product serves several from one process."""
    for shared in SHARED_PROCESSES:
        if shared.conversation_variable in os.environ:
            return os.environ[shared.conversation_variable]
    return None


def new_key() -> str:
    # Time first, so that the daemon's index of keys grows at one end.
    return f"{time.time_ns():016x}{os.urandom(6).hex()}"


def call_once(connection: socket.socket, call: Call[T]) -> Flow[T]:
    """Send a call on one connection, without a request key or a retry."""
    return request(connection, call.method, call.params)


def request(connection: socket.socket, method: str, params: dict[str, Any]) -> Flow[Any]:
    """One request on one connection, not retried."""
    try:
        line = _encode_json({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
    except TypeError as error:
        raise RoostError("INVALID_PARAMS", f"{method}: {error}.") from None
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise RoostError("INVALID_PARAMS", f"Text and paths must be valid UTF-8; see {near!a}.") from None
    if len(line) > MAX_LINE_BYTES:
        raise RoostError("TOO_LARGE", f"The request is over {MAX_LINE_BYTES >> 20} MiB. Send a path instead.")
    answer = _decode_json((yield Exchange(connection, line)).decode())[0]
    if error := answer.get("error"):
        raise RoostError(error["data"]["code"], error["message"])
    return answer["result"]


def dial(home: Home) -> socket.socket | None:
    """A connection, or None if nothing listens."""
    connection = None
    try:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(None)
        connection.connect(home.socket)
        home.check_socket_folder()
    except BaseException as error:
        if connection:
            connection.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        if isinstance(error, PermissionError):
            raise sandboxed(f"Connecting to {home.socket} is not permitted") from None
        if isinstance(error, OSError):
            raise RoostError("DAEMON_UNAVAILABLE", f"Cannot reach {home.socket}: {error.strerror}.") from None
        raise
    return connection


def sandboxed(cause: str) -> RoostError:
    return RoostError(
        "SANDBOXED",
        f"{cause}, so this command probably runs in a sandbox. Run it outside the sandbox, or use Roost's "
        "MCP tools (`roost setup`), which agent products run outside theirs.",
    )


class Link:
    def __init__(self, home: Home, hello: dict[str, Any], *, may_undo_stop: bool = True) -> None:
        self.home = home
        self.hello = hello
        self.welcome: dict[str, Any] = {}
        """The answer to the latest `hello`."""
        self._may_undo_stop = may_undo_stop
        self._idle: list[socket.socket] = []
        self._closed = False

    @overload
    def call(self, method: Call[T], /, *, outwait_stop: bool = True) -> Flow[T]: ...
    @overload
    def call(self, method: str, params: dict[str, Any], /, *, outwait_stop: bool = True) -> Flow[Any]: ...
    def call(self, method: Call[Any] | str, params: Any = None, /, *, outwait_stop: bool = True) -> Flow[Any]:
        """Repeat a request until it is answered. Its key makes the daemon carry it out once."""
        if isinstance(method, Call):
            method, params = method.method, method.params
        if typed_keys.stores_work(method, params):
            params = yield from typed_keys.screen(self, method, params, outwait_stop=outwait_stop)
        params = {**params, "request_key": new_key()}
        wait = params.get("wait", 0)
        deadline = time.monotonic() + wait if params.get("wait") is not None else None
        tries = 0
        while True:
            try:
                return (yield from self._try(method, params))
            except ConnectionError as error:
                self._drop_idle()
                # A wait sees any number of restarts. Any other request that often may be what causes them.
                if wait == 0 and tries >= _MAX_TRIES:
                    raise RoostError(
                        "DAEMON_UNAVAILABLE", f"The daemon keeps failing ({error}). See {self.home.log}."
                    ) from None
            except RoostError as error:
                if error.code != "DAEMON_STOPPED" or not outwait_stop:
                    raise
                if deadline is not None and time.monotonic() >= deadline:
                    raise RoostError("TIMED_OUT", f"The wait is over. {error.message}") from None
                tries = min(tries, _MAX_TRIES // 2)
            if tries:
                yield Pause(min(0.005 * 2 ** min(tries, 10), _MAX_PAUSE_SECONDS))
            tries += 1
            if deadline is not None:
                params["wait"] = max(0, deadline - time.monotonic())

    def connect(self) -> Flow[dict[str, Any]]:
        """Make sure of a daemon, and give its answer to `hello`."""
        yield from self.call("daemon.status", {})
        return self.welcome

    def close(self) -> None:
        self._closed = True
        self._drop_idle()

    def _try(self, method: str, params: dict[str, Any]) -> Flow[Any]:
        if self._closed:
            raise RoostError("SESSION_ENDED", "This client is closed. Connect again.")
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = yield from self._open()
        reusable = False
        try:
            result = yield from request(connection, method, params)
            reusable = True
            return result
        except RoostError:
            reusable = True
            raise
        finally:
            if reusable and not self._closed:
                self._idle.append(connection)
            else:
                connection.close()

    def _open(self) -> Flow[socket.socket]:
        try:
            return (yield from self._greet((yield self._dial_or_start)))
        except RoostError as error:
            if error.code != "DAEMON_OUTDATED":
                raise
        from . import lifecycle

        return (yield from self._greet((yield lambda: lifecycle.restart(self.home, if_older=True))))

    def _dial_or_start(self) -> socket.socket:
        if connection := dial(self.home):
            return connection
        from . import lifecycle

        return lifecycle.start(self.home, undo_stop=self._may_undo_stop)

    def _greet(self, connection: socket.socket) -> Flow[socket.socket]:
        try:
            self.welcome = yield from request(connection, "hello", {"version": VERSION, **self.hello})
        except BaseException:
            connection.close()
            raise
        self._may_undo_stop = False
        return connection

    def _drop_idle(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()
