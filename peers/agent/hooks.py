"""The agent's lifecycle hooks. They run in its host, with what its commands inherit, so with no provider's key."""

import contextlib
import os
import subprocess
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import trio

from ..host.command import end_processes
from ..protocol import Json, RoostError, hooks
from .keys import Keys
from .messages import ToolCall
from .tools.commands import Capture, StartProcess
from .tools.results import Mistake, ToolResult, cut, parse_arguments


class Ending(NamedTuple):
    status: int | None
    failure: str | None
    output: str


async def run(
    hook: Json, event: Json, start: StartProcess, env: dict[str, str], mark: Callable[[int], Awaitable[str]], keys: Keys
) -> Ending:
    """`mark` gives the marker for its pid."""
    reading, writing = os.pipe()
    capture, status = Capture(reading, hooks.OUTPUT_BYTES), None
    trio.lowlevel.spawn_system_task(capture.follow)
    try:
        process = await start(hooks.held(hook["command"]), env, stdin=subprocess.PIPE, stdout=writing, stderr=writing)
    except (OSError, ValueError) as error:
        return Ending(None, f"could not start ({error})", "")
    finally:
        os.close(writing)
    assert process.stdin
    try:
        marker = await mark(process.pid)
        with trio.move_on_after(hook["timeout_seconds"]):
            with contextlib.suppress(trio.BrokenResourceError):
                await process.stdin.send_all(hooks.input_for(marker, event))
            await process.stdin.aclose()
            status = await process.wait()
    except RoostError as error:
        return Ending(None, f"could not start ({error.message.rstrip('.')})", "")
    finally:
        if status is None:
            with trio.CancelScope(shield=True):
                await end_processes(None, process.pid)
                await process.stdin.aclose()
                await process.wait()
    capture.drain()
    output = cut(keys.redact(capture.kept.decode(errors="replace")), hooks.OUTPUT_BYTES, dropped=capture.dropped)
    return Ending(status, hooks.failure(status, hook["timeout_seconds"]), output)


class Hooks:
    def __init__(
        self, terms: Json, call: Callable[..., Awaitable[Any]], start: StartProcess, env: dict[str, str], keys: Keys
    ) -> None:
        self._terms, self._peer = terms["hooks"], terms["peer"]
        self._call, self._start, self._env, self._keys = call, start, env, keys

    async def fire(self, type: str, **data: Any) -> str | None:
        """One after another. Before a tool, the first that fails ends it, and this gives the cause."""
        for hook in (each for each in self._terms["hooks"] if type in each["on"]):
            event = {
                "hook": hook["name"],
                "type": type,
                "at": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "project": self._terms["project"],
                "data": self._redacted({"peer": self._peer, "run": self._terms["run"], **data}),
            }
            if not hooks.passes(hook["filter"], event):
                continue
            status, failure, output = await run(hook, event, self._start, self._env, self._mark, self._keys)
            refuses = type == hooks.PRE_TOOL and status == hooks.REFUSAL
            fault = None if refuses else failure
            await self._call("lifecycle.ended", name=hook["name"], event=type, failure=fault, output=output)
            if type == hooks.PRE_TOOL and failure:
                return ": ".join(filter(None, (f"the hook {hook['name']} {fault or 'refused it'}", output.strip())))
        return None

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._redacted(name): self._redacted(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self._redacted(each) for each in value]
        return self._keys.redact(value) if isinstance(value, str) else value

    async def _mark(self, pid: int) -> str:
        return await self._call("lifecycle.began", pid=pid)

    async def around(self, call: ToolCall, use: Callable[[ToolCall], Awaitable[ToolResult]]) -> ToolResult:
        """A call that no hook refuses still meets every permission, so a hook cannot approve."""
        if not self._terms["hooks"] or (arguments := _parsed(call["arguments"])) is None:
            return await use(call)
        about = {"tool": call["name"], "arguments": arguments}
        if cause := await self.fire(hooks.PRE_TOOL, **about):
            return ToolResult.refusal(cause.rstrip("."))
        result = await use(call)
        if not result.denied:
            await self.fire(hooks.POST_TOOL, **about, result=result.text, is_error=result.is_error)
        return result


def _parsed(text: str) -> Json | None:
    """None for arguments with which no tool runs."""
    try:
        return parse_arguments(text)
    except Mistake:
        return None
