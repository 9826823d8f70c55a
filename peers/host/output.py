"""A run's log: its start and its end, in a file of bounded size, with its secrets redacted."""

import contextlib
import os
from collections.abc import Awaitable, Callable

import trio

from ..protocol import OUTPUT_BYTES
from ..protocol.home import open_private
from ..redaction import Secrets

HEAD_BYTES = 15 * 1024 * 1024
TAIL_BYTES = 1024 * 1024
_READ_BYTES = 65536
_MAX_PIPE_BYTES = 1024 * 1024


class Output:
    def __init__(self, path: str, grew: Callable[[], None], secrets: Secrets) -> None:
        self.secrets = secrets
        self._held = b""
        """The latest bytes, while they could be the start of a secret whose rest has yet to come."""
        self._path = path
        self._grew = grew
        self._pipe: int | None = None
        self._seen = 0
        self.written = 0
        self._tail = bytearray()

    def follow(self, pipe: int) -> Callable[[], Awaitable[None]]:
        """Take over a pipe, and give the task that copies it until every writer has closed it."""
        os.set_blocking(pipe, False)
        self._pipe = pipe

        async def copy() -> None:
            while True:
                await trio.lowlevel.wait_readable(pipe)
                if self._read() == b"":
                    break
            self._release_held()
            self._pipe = None
            os.close(pipe)

        return copy

    def conclude(self) -> str:
        """The end of the log, once the command has exited. Its children may still hold the pipe."""
        self._drain()
        self._release_held()
        if unwritten := self._seen - min(self._seen, HEAD_BYTES):
            kept = self._tail[-min(unwritten, TAIL_BYTES) :]
            cut = unwritten - len(kept)
            self._write((f"\n[roost: {cut:,} bytes cut here]\n".encode() if cut else b"") + kept)
        return self._tail[-OUTPUT_BYTES:].decode(errors="replace")

    def remark(self, text: str) -> None:
        """A line of Roost's own, after all that has been written so far."""
        self.add(f"roost: {text}\n", line=True)

    def add(self, text: str, *, line: bool = False) -> None:
        """With `line`, it begins one."""
        self._drain()
        last = (self._held or self._tail)[-1:]
        if data := b"\n" * (line and last not in (b"", b"\n")) + text.encode(errors="surrogateescape"):
            self._append(data)

    def _drain(self) -> None:
        for _ in range(_MAX_PIPE_BYTES // _READ_BYTES):
            if not self._read():
                break

    def _append(self, data: bytes) -> None:
        shown, self._held = self.secrets.redact_so_far(self._held + data)
        self._keep(shown)

    def _release_held(self) -> None:
        held, self._held = self._held, b""
        self._keep(self.secrets.redact_bytes(held))

    def _keep(self, data: bytes) -> None:
        if not data:
            return
        if self._seen < HEAD_BYTES:
            self._write(data[: HEAD_BYTES - self._seen])
        self._seen += len(data)
        self._tail += data
        del self._tail[: -(TAIL_BYTES if self._seen > HEAD_BYTES else OUTPUT_BYTES)]

    def _read(self) -> bytes | None:
        """None if there is nothing yet."""
        if self._pipe is None:
            return b""
        try:
            data = os.read(self._pipe, _READ_BYTES)
        except BlockingIOError:
            return None
        if data:
            self._append(data)
        return data

    def _write(self, data: bytes) -> None:
        # A full disk costs the log, not the run. The end of the output is still reported.
        with contextlib.suppress(OSError):
            with open(self._path, "ab" if self.written else "wb", opener=open_private) as log:
                log.write(data)
            self.written += len(data)
            self._grew()
