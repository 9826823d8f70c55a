"""The agent's lifecycle hooks. They run in its host, with what its commands inherit, so with no provider's key."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from ..protocol import Json, hooks
from ..subprocesses import HookEnding, Launcher, run_hook
from .keys import Keys
from .messages import ToolCall
from .tools.commands import RedactedCapture
from .tools.results import Mistake, ToolResult, parse_arguments


async def run(
    hook: Json, event: Json, launcher: Launcher, register: Callable[[int], Awaitable[str]], keys: Keys
) -> tuple[HookEnding, str]:
    """Run one hook, and return how it ended and its redacted output."""
    capture = RedactedCapture(hooks.OUTPUT_BYTES, keys)
    ending = await run_hook(hook["command"], hook["timeout_seconds"], event, launcher, capture, register)
    return ending, capture.text


class Hooks:
    def __init__(self, terms: Json, call: Callable[..., Awaitable[Any]], launcher: Launcher, keys: Keys) -> None:
        self._terms, self._peer = terms["hooks"], terms["peer"]
        self._call, self._launcher, self._keys = call, launcher, keys

    async def fire(self, type: str, **data: Any) -> str | None:
        """One after another. Before a tool, the first that fails ends it, and this gives the cause."""
        for hook in (each for each in self._terms["hooks"] if type in each["on"]):
            event = {
                "hook": hook["name"],
                "type": type,
                "at": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "project": self._terms["project"],
                "data": self._keys.redact_json({"peer": self._peer, "run": self._terms["run"], **data}),
            }
            if not hooks.passes(hook["filter"], event):
                continue
            (status, failure), output = await run(hook, event, self._launcher, self._mark, self._keys)
            refuses = type == hooks.PRE_TOOL and status == hooks.REFUSAL
            fault = None if refuses else failure
            await self._call("lifecycle.ended", name=hook["name"], event=type, failure=fault, output=output)
            if type == hooks.PRE_TOOL and failure:
                return ": ".join(filter(None, (f"the hook {hook['name']} {fault or 'refused it'}", output.strip())))
        return None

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
