"""Request logic is written once, as generators that yield the I/O they need.

`run` performs those steps by blocking; `async_flow.run` awaits the same ones.
"""

import socket
import time
from collections.abc import Callable, Generator
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
RECEIVE_BYTES = 65536
# A program may have restored SIGPIPE's default, which would kill it when the daemon restarts.
NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


class Exchange:
    """Send one line and give back the one line that answers it."""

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
    """Wait, but no longer than until a descriptor is readable. Gives back whether it is."""

    def __init__(self, seconds: float, or_readable: int | None = None) -> None:
        self.seconds = seconds
        self.or_readable = or_readable


Step: TypeAlias = Exchange | Pause | Callable[[], Any]
"""A bare callable is one that may block."""
Flow: TypeAlias = Generator[Step, Any, T]


def run(flow: Flow[T], otherwise: Callable[[Step], Any] | None = None) -> T:
    """`otherwise` stands in for `perform`."""
    try:
        step = next(flow)
        while True:
            try:
                outcome = (otherwise or perform)(step)
            except BaseException as error:
                step = flow.throw(error)
            else:
                step = flow.send(outcome)
    except StopIteration as done:
        return done.value


def perform(step: Step) -> Any:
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
