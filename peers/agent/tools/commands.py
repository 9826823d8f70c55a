"""Running a shell line."""

import contextlib
import os
import subprocess
from collections.abc import Awaitable, Callable

import trio

from ...host.command import end_processes, feed
from ...protocol import Json, in_shell
from ...protocol.secrets import embedded_passwords, is_among
from ..keys import Keys
from .consent import Consent
from .results import Mistake, ToolResult, cut, schema

RUN = schema(
    "run_command",
    "Run a line in /bin/sh, in the working directory and with no input. Gives its output, and its status unless that "
    "is 0. After `timeout` seconds it is ended, with all that it started.",
    command="string",
    timeout="number?",
)

StartProcess = Callable[..., Awaitable[trio.Process]]
"""Takes `argv`, the whole environment, and the streams. The process leads a session of its own."""

_READ_BYTES = 1 << 16
_MAX_PIPE_READS = 16
_KEY_BYTES = 4096


def inherited(environment: dict[str, str], filters: Json, keys: Keys) -> dict[str, str]:
    """By `shell.env`. Roost's own variables always pass, and a provider's key never does, under any name.

    A variable with a password in its URL counts as excluded, unless nothing at all is.
    """

    def is_excluded(name: str, value: str) -> bool:
        return is_among(name, filters["exclude"]) or bool(filters["exclude"] and embedded_passwords(value))

    kept = {
        name: value
        for name, value in environment.items()
        if is_among(name, ["ROOST_*", *filters["include"]]) or not is_excluded(name, value)
    }
    return without_keys(kept | filters["set"], keys)


def without_keys(environment: dict[str, str], keys: Keys) -> dict[str, str]:
    return {
        name: value for name, value in environment.items() if name not in keys.names and keys.redact(value) == value
    }


class _Capture:
    """The start and the end of a pipe's content, in bounded memory."""

    def __init__(self, descriptor: int, characters: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor = descriptor
        # More than is shown, so that no key is halved before it can be redacted.
        self._half = 2 * characters + _KEY_BYTES
        self.kept, self.dropped, self._is_open = bytearray(), 0, True

    async def follow(self) -> None:
        """Until the last writer has gone: what a command leaves running must not meet a broken pipe."""
        try:
            while self._is_open:
                await trio.lowlevel.wait_readable(self._descriptor)
                self.drain()
        finally:
            self._is_open = False
            os.close(self._descriptor)

    def drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            for _ in range(_MAX_PIPE_READS):
                if not (self._is_open and (data := os.read(self._descriptor, _READ_BYTES))):
                    self._is_open = False
                    return
                self.kept += data
                excess = max(0, len(self.kept) - 2 * self._half)
                del self.kept[self._half : self._half + excess]
                self.dropped += excess


async def execute(
    start: StartProcess,
    argv: list[str],
    env: dict[str, str],
    seconds: float,
    characters: int,
    keys: Keys,
    input_for: Callable[[int], Awaitable[bytes]] | None = None,
) -> tuple[int | None, str]:
    """The status, or None if it timed out, and the output, redacted and cut. `input_for` is given the pid."""
    reading, writing = os.pipe()
    capture, status = _Capture(reading, characters + keys.secrets.longest_bytes), None
    trio.lowlevel.spawn_system_task(capture.follow)
    try:
        stdin = subprocess.PIPE if input_for else subprocess.DEVNULL
        process = await start(argv, env, stdin=stdin, stdout=writing, stderr=writing)
    finally:
        os.close(writing)
    try:
        data = await input_for(process.pid) if input_for else b""
        with trio.move_on_after(seconds):
            if process.stdin:
                await feed(process.stdin, data)
            status = await process.wait()
    finally:
        if status is None:
            with trio.CancelScope(shield=True):
                await end_processes(None, process.pid)
                if process.stdin:
                    await process.stdin.aclose()
                await process.wait()
    capture.drain()
    return status, cut(keys.redact_output(capture.kept.decode(errors="replace")), characters, dropped=capture.dropped)


class Commands:
    def __init__(
        self, consent: Consent, start: StartProcess, environment: dict[str, str], limits: Json, keys: Keys
    ) -> None:
        self._consent, self._start, self._environment = consent, start, environment
        self._limits, self._keys = limits, keys

    async def run(self, command: str, timeout: float = 0) -> ToolResult:
        if not command.strip() or "\0" in command or not timeout >= 0:
            raise Mistake("Give a command with no NUL character, and no negative timeout.")
        most, characters = self._limits["max_tool_seconds"], self._limits["max_tool_output_characters"]
        seconds = min(timeout or most, most)
        async with self._consent.to("command", subject=command) as permit:
            env = self._environment | permit.env
            status, output = await execute(self._start, in_shell(command), env, seconds, characters, self._keys)
        if status is None:
            limit = ", which is agent.limits.max_tool_seconds" * (seconds == most)
            ending = f"[roost: timed out after {seconds:g}s{limit}]"
        else:
            ending = f"[roost: exit status {status}]" if status or not output else ""
        text = "\n".join(filter(None, (output.removesuffix("\n"), ending))) if ending else output
        return ToolResult(permit.with_warning(text), is_error=status != 0, changed=bool(permit.wrote))
