"""One client's socket: lines in, lines out, and nothing that the client does can hold up another."""

import socket
from collections import deque
from selectors import EVENT_READ, EVENT_WRITE

from ...peers.protocol import MAX_LINE_BYTES, RoostError
from .call import Client
from .engine import Engine
from .log import log_fault
from .rpc import Request
from .table import METHODS

_RECEIVE_BYTES = 65536
_CHANGES_PER_TURN = 4
"""Changes gain by sharing a commit. Any other request, whose answer may be long, ends the connection's turn."""
MAX_UNANSWERED = 256


class Connection:
    """Reads a client's lines as requests for the engine, and writes their answers, without ever blocking."""

    def __init__(self, engine: Engine, connection: socket.socket, pid: int) -> None:
        connection.setblocking(False)
        self._engine = engine
        self._socket = connection
        self._client = Client(pid)
        self._partial_line = bytearray()
        self._lines: deque[bytes] = deque()
        self._unanswered: set[Request] = set()
        self._unsent = bytearray()
        self._ended = False
        self._awaited = 0
        self._await_next()

    def _on_ready(self) -> None:
        """Serve the socket once it is ready: flush pending output, or else read, and then queue a few requests.

        Only a few are queued at a time, so that a busy client cannot starve the others.
        """
        try:
            if self._unsent:
                del self._unsent[: self._send(self._unsent)]
            elif not self._lines:
                self._receive()
            requests_left = _CHANGES_PER_TURN
            while self._lines and requests_left and not self._unsent and not self._awaits_commit():
                requests_left = requests_left - 1 if self._accept(self._lines.popleft()) else 0
        except Exception as error:
            log_fault("a connection", error)
            self._end()
        self._await_next()

    def _awaits_commit(self) -> bool:
        """Whether the connection has too many unanswered requests now, but the open commit will answer some."""
        return len(self._unanswered) >= MAX_UNANSWERED and any(request.done for request in self._unanswered)

    def _await_next(self) -> None:
        """Register the socket for the next event that it needs: writable, readable or none.

        Close it once the client has stopped sending and every request has been answered.
        """
        # Lines that are left over wait for room to write, so a client that reads no answers gets no more.
        if self._unsent or self._lines:
            wanted = EVENT_WRITE
        elif self._ended:
            wanted = 0
        else:
            wanted = EVENT_READ
        if wanted != self._awaited:
            self._awaited = wanted
            self._engine.hub.watch(self._socket.fileno(), wanted, self._on_ready)
        # A client may close its sending side and still read, as `nc` does.
        if not wanted and not self._unanswered:
            self._socket.close()

    def _receive(self) -> None:
        """Read once from the socket, and add the whole lines to `_lines`."""
        try:
            chunk = self._socket.recv(_RECEIVE_BYTES)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        if not chunk:
            self._end()
            return
        *lines, rest = chunk.split(b"\n")
        if lines and self._partial_line:
            lines[0] = bytes(self._partial_line) + lines[0]
            self._partial_line.clear()
        # Past the limit the line is no longer kept, and is refused where it ends.
        if rest and len(self._partial_line) <= MAX_LINE_BYTES:
            self._partial_line += rest
        self._lines.extend(lines)

    def _accept(self, line: bytes) -> bool:
        """Parse a line and queue its request, or answer with the error. Return whether to accept another line now.

        Writes go on, since they gain by sharing a commit. After any other request, other clients are served first.
        """
        if not line or line.isspace():
            return True
        request = Request(self._client, self._answer)
        try:
            if len(line) > MAX_LINE_BYTES:
                raise RoostError("TOO_LARGE", f"A request may be at most {MAX_LINE_BYTES >> 20} MiB.")
            request.parse(line, METHODS.of(self._engine))
            if len(self._unanswered) >= MAX_UNANSWERED:
                raise RoostError("QUEUE_FULL", f"A connection may have {MAX_UNANSWERED} requests waiting.")
        except RoostError as error:
            request.finish(error)
            return True
        self._unanswered.add(request)
        self._engine.queue.append(request)
        return request.method.effect == "changes"

    def _end(self) -> None:
        """Read no more, and drop the requests that are parked. Any others are still carried out and answered."""
        self._ended = True
        self._lines.clear()
        for request in list(self._unanswered):
            request.deadline = 0.0
            if self._engine.parking.remove(request):
                request.done = True
                self._unanswered.remove(request)

    def _answer(self, request: Request, line: bytes) -> None:
        """Send a request's answer, and keep whatever the socket does not take at once."""
        sent = self._send(line) if line and not self._unsent else 0
        self._unsent += line[sent:]
        self._unanswered.discard(request)
        if self._unsent or self._ended:
            self._await_next()

    def _send(self, data: bytes | bytearray) -> int:
        """Send what the socket takes now, and return how many bytes that was."""
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)  # The client is gone, which the next read shows too.
