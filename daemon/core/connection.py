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
_CHANGES_A_TURN = 4
"""Changes gain by sharing a commit. Any other request, whose answer may be long, ends the connection's turn."""
MAX_UNANSWERED = 256


class Connection:
    def __init__(self, engine: Engine, connection: socket.socket, pid: int) -> None:
        connection.setblocking(False)
        self._engine = engine
        self._socket = connection
        self._client = Client(pid)
        self._begun = bytearray()
        self._lines: deque[bytes] = deque()
        self._unanswered: set[Request] = set()
        self._backlog = bytearray()
        self._ended = False
        self._awaited = 0
        self._await_next()

    def _on_ready(self) -> None:
        try:
            if self._backlog:
                del self._backlog[: self._send(self._backlog)]
            elif not self._lines:
                self._receive()
            room = _CHANGES_A_TURN
            while self._lines and room and not self._backlog and not self._awaits_commit():
                room = room - 1 if self._accept(self._lines.popleft()) else 0
        except Exception as error:
            log_fault("a connection", error)
            self._end()
        self._await_next()

    def _awaits_commit(self) -> bool:
        """It has no room now, and will have once the commit that is growing has been made."""
        return len(self._unanswered) >= MAX_UNANSWERED and any(request.done for request in self._unanswered)

    def _await_next(self) -> None:
        # Lines that are left over wait for room to write, so a client that reads no answers gets no more.
        wanted = EVENT_WRITE if self._backlog or self._lines else 0 if self._ended else EVENT_READ
        if wanted != self._awaited:
            self._awaited = wanted
            self._engine.hub.watch(self._socket.fileno(), wanted, self._on_ready)
        # A client may close its sending side and still read, as `nc` does.
        if not wanted and not self._unanswered:
            self._socket.close()

    def _receive(self) -> None:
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
        if lines and self._begun:
            lines[0] = bytes(self._begun) + lines[0]
            self._begun.clear()
        # Past the limit the line is no longer kept, and is refused where it ends.
        if rest and len(self._begun) <= MAX_LINE_BYTES:
            self._begun += rest
        self._lines.extend(lines)

    def _accept(self, line: bytes) -> bool:
        """Says whether the turn may go on."""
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
        self._ended = True
        self._lines.clear()
        for request in list(self._unanswered):
            request.deadline = 0.0
            if self._engine.parking.remove(request):
                request.done = True
                self._unanswered.remove(request)

    def _answer(self, request: Request, line: bytes) -> None:
        self._backlog += line[self._send(line) :] if line and not self._backlog else line
        self._unanswered.discard(request)
        if self._backlog or self._ended:
            self._await_next()

    def _send(self, data: bytes | bytearray) -> int:
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)  # The client is gone, which the next read shows too.
