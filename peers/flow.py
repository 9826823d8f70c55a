"""Flows, which let the logic of a client be written once for both blocking and async code.

A flow is a generator. It yields each step that needs I/O, and is sent that step's outcome or thrown its error.
`run` performs the steps by blocking, and `async_flow.run` awaits the same steps.
"""

import json
import socket
import time
from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

from .protocol import MAX_LINE_BYTES, Call, RoostError

T = TypeVar("T")
RECEIVE_BYTES = 65536
# A program may have restored SIGPIPE's default, which would kill it when the daemon restarts.
NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_decode_json = json.JSONDecoder().raw_decode
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


class Exchange:
    """A step that sends one line. Its outcome is the line that answers it."""

    def __init__(self, connection: socket.socket, line: bytes) -> None:
        self.connection = connection
        self.line = line
        self.answer = bytearray()

    def receive(self) -> bool:
        """Read what has arrived, and say whether the answer is whole."""
        chunk = self.connection.recv(RECEIVE_BYTES)
        if not chunk:
            raise ConnectionResetError("the daemon closed the connection")
        self.answer += chunk
        return chunk.endswith(b"\n")


class Pause:
    """A step that waits for some seconds, or until a descriptor is readable. Its outcome is whether it is readable."""

    def __init__(self, seconds: float, or_readable: int | None = None) -> None:
        self.seconds = seconds
        self.or_readable = or_readable


Step: TypeAlias = Exchange | Pause | Callable[[], Any]
"""A function is yielded as a step when it may block. Async code runs it in a thread."""
Flow: TypeAlias = Generator[Step, Any, T]


def call_once(connection: socket.socket, call: Call[T]) -> Flow[T]:
    """Send a call on one connection and give its result, with no retry. Most code uses `Link.call` instead."""
    try:
        line = _encode_json({"jsonrpc": "2.0", "id": 1, "method": call.method, "params": call.params}).encode() + b"\n"
    except TypeError as error:
        raise RoostError("INVALID_PARAMS", f"{call.method}: {error}.") from None
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise RoostError("INVALID_PARAMS", f"Text and paths must be valid UTF-8; see {near!a}.") from None
    if len(line) > MAX_LINE_BYTES:
        raise RoostError("TOO_LARGE", f"The request is over {MAX_LINE_BYTES >> 20} MiB. Send a path instead.")
    answer_line = yield Exchange(connection, line)
    answer, _ = _decode_json(answer_line.decode())
    if error := answer.get("error"):
        raise RoostError(error["data"]["code"], error["message"])
    return answer["result"]


def perform(step: Step) -> Any:
    """Carry out one step by blocking, and give its outcome."""
    if isinstance(step, Exchange):
        step.connection.sendall(step.line, NO_SIGPIPE)
        while not step.receive():
            pass
        return step.answer
    if not isinstance(step, Pause):
        return step()
    if step.or_readable is None:
        time.sleep(step.seconds)
        return False
    import selectors

    with selectors.DefaultSelector() as selector:
        selector.register(step.or_readable, selectors.EVENT_READ)
        return bool(selector.select(step.seconds))


def run(flow: Flow[T], perform_step: Callable[[Step], Any] = perform) -> T:
    """Run a flow to its end by blocking, and give its result."""
    try:
        step = next(flow)
        while True:
            try:
                outcome = perform_step(step)
            except BaseException as error:
                step = flow.throw(error)
            else:
                step = flow.send(outcome)
    except StopIteration as done:
        return done.value
