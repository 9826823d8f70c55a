"""A run's log: the start and the end of its output, in a file of bounded size, with its secrets redacted."""

import contextlib
import os
from collections.abc import Awaitable, Callable

import trio

from ..protocol import OUTPUT_BYTES
from ..protocol.home import open_private
from ..redaction import Secrets

HEAD_BYTES = 15 * 1024 * 1024
TAIL_BYTES = 1024 * 1024
_READ_BYTES = 64 * 1024
_MAX_PIPE_BYTES = 1024 * 1024


class RunLog:
    """Writes the first `HEAD_BYTES` of the output as they come, and the last `TAIL_BYTES` when the run finishes."""

    def __init__(self, path: str, on_growth: Callable[[], None], secrets: Secrets) -> None:
        self.secrets = secrets
        self.size = 0
        """The bytes in the file."""
        self._path = path
        self._on_growth = on_growth
        self._pipe: int | None = None
        self._held_back = b""
        """The latest bytes, while they could be the start of a secret whose rest has yet to come."""
        self._total_bytes = 0
        """The length of all the redacted output, written to the file or not."""
        self._tail = bytearray()

    def attach_pipe(self, pipe: int) -> Callable[[], Awaitable[None]]:
        """Take over a pipe, and return the task that copies it into the log until every writer has closed it."""
        os.set_blocking(pipe, False)
        self._pipe = pipe

        async def copy() -> None:
            while True:
                await trio.lowlevel.wait_readable(pipe)
                if self._read_pipe() == b"":
                    break
            self._release_held_back()
            self._pipe = None
            os.close(pipe)

        return copy

    def finish(self) -> str:
        """Write the end of the output to the file, and return its last `OUTPUT_BYTES` for the run's report.

        This does not wait for the pipe to close, since the command's children may still hold it.
        """
        self._drain_pipe()
        self._release_held_back()
        unwritten = self._total_bytes - HEAD_BYTES
        if unwritten > 0:
            kept = self._tail[-min(unwritten, TAIL_BYTES) :]
            cut = unwritten - len(kept)
            cut_note = f"\n[roost: {cut:,} bytes cut here]\n".encode() if cut else b""
            self._write(cut_note + kept)
        return self._tail[-OUTPUT_BYTES:].decode(errors="replace")

    def add(self, text: str) -> None:
        """Add text after all that the run's processes have printed so far."""
        self._drain_pipe()
        if text:
            self._redact_and_store(text.encode(errors="surrogateescape"))

    def end_line(self) -> None:
        """Add a newline, unless the log is empty or ends with one."""
        self._drain_pipe()
        if not self._is_at_line_start():
            self._redact_and_store(b"\n")

    def add_line(self, text: str) -> None:
        """Add text on a line of its own, after all that the run's processes have printed so far."""
        self._drain_pipe()
        line = f"{text}\n" if self._is_at_line_start() else f"\n{text}\n"
        self._redact_and_store(line.encode(errors="surrogateescape"))

    def add_note(self, text: str) -> None:
        """Add a line that is marked as Roost's own."""
        self.add_line(f"roost: {text}")

    def _is_at_line_start(self) -> bool:
        latest = self._held_back or self._tail
        return not latest or latest.endswith(b"\n")

    def _drain_pipe(self) -> None:
        """Read what is in the pipe now, without waiting for more."""
        for _ in range(_MAX_PIPE_BYTES // _READ_BYTES):
            if not self._read_pipe():
                break

    def _read_pipe(self) -> bytes | None:
        """Read once into the log. Returns None if nothing has come yet, and no bytes at the end of the output."""
        if self._pipe is None:
            return b""
        try:
            data = os.read(self._pipe, _READ_BYTES)
        except BlockingIOError:
            return None
        if data:
            self._redact_and_store(data)
        return data

    def _redact_and_store(self, data: bytes) -> None:
        """Store output with its secrets redacted, and hold back any end of it that could be the start of a secret."""
        redacted, self._held_back = self.secrets.redact_so_far(self._held_back + data)
        self._store(redacted)

    def _release_held_back(self) -> None:
        """Store the bytes that were held back as the possible start of a secret, now that no more output will come."""
        held_back, self._held_back = self._held_back, b""
        self._store(self.secrets.redact_bytes(held_back))

    def _store(self, data: bytes) -> None:
        """Write redacted bytes to the file while the head has room, and keep the latest in memory for `finish`."""
        if not data:
            return
        if self._total_bytes < HEAD_BYTES:
            self._write(data[: HEAD_BYTES - self._total_bytes])
        self._total_bytes += len(data)
        self._tail += data
        tail_bytes = TAIL_BYTES if self._total_bytes > HEAD_BYTES else OUTPUT_BYTES
        del self._tail[:-tail_bytes]

    def _write(self, data: bytes) -> None:
        # A full disk costs the log, not the run. The end of the output is still reported.
        with contextlib.suppress(OSError):
            with open(self._path, "ab" if self.size else "wb", opener=open_private) as file:
                file.write(data)
            self.size += len(data)
            self._on_growth()
