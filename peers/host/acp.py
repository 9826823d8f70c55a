"""The client's end of the Agent Client Protocol: JSON-RPC, an object a line, on an agent's stdin and stdout.

The protocol's own library needs asyncio, and little of it is wanted here.
"""

import contextlib
import json
from collections.abc import Awaitable, Callable
from typing import Any

import trio

from ..protocol import Json

VERSION = 1
AUTH_REQUIRED = -32000
INTERNAL_ERROR = -32603
_UNKNOWN_METHOD = -32601
_MAX_LINE_BYTES = 64 * 1024 * 1024
MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
"""What reading a message of the wrong shape raises."""


class AgentError(Exception):
    def __init__(self, message: str, code: int | None = None, data: Any = None) -> None:
        """Without a code, the agent is gone or cannot be understood."""
        details = (data.get("message") or data.get("details")) if isinstance(data, dict) else data
        super().__init__(f"{message}: {details}" if isinstance(details, str) else message)
        self.code = code
        self.data = data


class Reply:
    def __init__(self) -> None:
        self._arrived = trio.Event()
        self._outcome: Json | AgentError = {}

    def settle(self, outcome: Json | AgentError) -> None:
        self._outcome = outcome
        self._arrived.set()

    async def wait(self) -> Json:
        await self._arrived.wait()
        if isinstance(self._outcome, AgentError):
            raise self._outcome
        return self._outcome


class Connection:
    def __init__(
        self, process: trio.Process, updated: Callable[[Json], None], asked: Callable[[Json], Awaitable[Json]]
    ) -> None:
        assert process.stdin and process.stdout
        self._stdin, self._stdout = process.stdin, process.stdout
        self._updated, self._asked = updated, asked
        self._sending = trio.Lock()
        self._awaited: dict[int, Reply] = {}
        self._requests = 0
        self._broken: AgentError | None = None

    async def request(self, method: str, **params: Any) -> Reply:
        self._requests += 1
        reply = self._awaited[self._requests] = Reply()
        if self._broken:
            reply.settle(self._broken)
        await self._send(id=self._requests, method=method, params=params)
        return reply

    async def call(self, method: str, **params: Any) -> Json:
        return await (await self.request(method, **params)).wait()

    async def notify(self, method: str, **params: Any) -> None:
        await self._send(method=method, params=params)

    async def listen(self, nursery: trio.Nursery) -> None:
        pending = bytearray()
        try:
            async for data in self._stdout:
                pending += data
                if b"\n" in data:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        self._receive(line, nursery)
                if len(pending) > _MAX_LINE_BYTES:
                    raise ValueError("a line is too long")
            self.break_off("it exited")
        except MALFORMED as error:
            self.break_off(f"it sent what is not ACP ({error!r})")

    def break_off(self, cause: str) -> None:
        self._broken = self._broken or AgentError(cause)
        while self._awaited:
            self._awaited.popitem()[1].settle(self._broken)

    def _receive(self, line: bytearray, nursery: trio.Nursery) -> None:
        try:
            message = json.loads(line.decode(errors="replace"))
        except ValueError:
            return  # Some print a banner.
        match message:
            case {"method": method, "id": id}:
                nursery.start_soon(self._answer, id, method, message.get("params"))
            case {"method": "session/update"}:
                self._updated(message["params"]["update"])
            case {"id": id, "error": error} if id in self._awaited:
                failure = AgentError(str(error["message"]), error["code"], error.get("data"))
                self._awaited.pop(id).settle(failure)
            case {"id": id, "result": result} if id in self._awaited:
                outcome = dict(result or {})
                self._awaited.pop(id).settle(outcome)

    async def _answer(self, id: Any, method: str, params: Json) -> None:
        if method != "session/request_permission":
            await self._send(id=id, error={"code": _UNKNOWN_METHOD, "message": f"Roost does not offer {method}."})
            return
        try:
            await self._send(id=id, result=await self._asked(params))
        except MALFORMED as error:
            self.break_off(f"it asked what is not ACP ({error!r})")

    async def _send(self, **message: Any) -> None:
        # If it has gone, `listen` says so.
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async with self._sending:
                await self._stdin.send_all(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
