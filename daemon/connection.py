"""One client's socket: lines in, lines out, and nothing that the client does can hold up another."""

import socket

import trio

from ..peers.protocol import MAX_LINE_BYTES, RoostError
from .call import Client
from .engine import Engine
from .log import log_fault
from .rpc import Request

_RECEIVE_BYTES = 65536
_LINES_A_TURN = 32
MAX_UNANSWERED = 256


class Connection:
    def __init__(self, engine: Engine, connection: socket.socket, pid: int) -> None:
        connection.setblocking(False)
        self._engine = engine
        self._socket = connection
        self._client = Client(pid)
        self._unanswered: set[Request] = set()
        self._backlog = bytearray()
        self._progress = trio.lowlevel.ParkingLot()

    async def serve(self) -> None:
        with self._socket:
            try:
                await self._read()
            except OSError:
                pass
            except Exception as error:
                log_fault("a connection", error)
            self._drop_waits()
            # A client may close its sending side and still read, as `nc` does.
            while self._unanswered or self._backlog:
                await self._progress.park()

    async def _read(self) -> None:
        begun = bytearray()
        while True:
            await trio.lowlevel.wait_readable(self._socket)
            try:
                chunk = self._socket.recv(_RECEIVE_BYTES)
            except BlockingIOError:
                continue
            if not chunk:
                return
            *lines, rest = chunk.split(b"\n")
            if lines and begun:
                lines[0] = bytes(begun) + lines[0]
                begun.clear()
            # Past the limit the line is no longer kept, and is refused where it ends.
            if len(begun) <= MAX_LINE_BYTES:
                begun += rest
            for number, line in enumerate(lines, 1):
                # A client that does not read its answers gets no more of its requests read.
                while self._backlog:
                    await self._progress.park()
                if line and not line.isspace():
                    self._accept(line)
                if number % _LINES_A_TURN == 0:
                    await trio.lowlevel.checkpoint()

    def _accept(self, line: bytes) -> None:
        request = Request(self._client, self._answer)
        try:
            if len(line) > MAX_LINE_BYTES:
                raise RoostError("TOO_LARGE", f"A request may be at most {MAX_LINE_BYTES >> 20} MiB.")
            request.parse(line)
            if len(self._unanswered) >= MAX_UNANSWERED:
                raise RoostError("QUEUE_FULL", f"A connection may have {MAX_UNANSWERED} requests waiting.")
        except RoostError as error:
            request.finish(error)
        else:
            self._unanswered.add(request)
            self._engine.submit(request)

    def _drop_waits(self) -> None:
        for request in list(self._unanswered):
            request.deadline = 0.0
            if self._engine.parking.remove(request):
                request.done = True
                self._unanswered.remove(request)

    def _answer(self, request: Request, line: bytes) -> None:
        self._unanswered.discard(request)
        if self._backlog:
            self._backlog += line
        elif line and (sent := self._send(line)) < len(line):
            self._backlog += line[sent:]
            self._engine.nursery.start_soon(self._send_backlog)
        if self._progress:
            self._progress.unpark()

    def _send(self, data: bytes | bytearray) -> int:
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)  # The client is gone, which the reader sees too.

    async def _send_backlog(self) -> None:
        while self._backlog:
            await trio.lowlevel.wait_writable(self._socket)
            del self._backlog[: self._send(self._backlog)]
        self._progress.unpark()
