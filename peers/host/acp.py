"""The client's end of the Agent Client Protocol: JSON-RPC, one object a line, on an agent's stdin and stdout.

The protocol's own library needs asyncio, and little of it is wanted here.
"""

import contextlib
import json
from collections.abc import Awaitable, Callable

import trio

from ..protocol import Json

VERSION = 1
AUTH_REQUIRED = -32000
INTERNAL_ERROR = -32603
_UNKNOWN_METHOD = -32601
_MAX_LINE_BYTES = 64 * 1024 * 1024
MALFORMED_MESSAGE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
"""What reading a message of the wrong shape raises."""


class AgentError(Exception):
    """A JSON-RPC error from the agent. Without a code, it means that the agent is gone or cannot be understood."""

    def __init__(self, message: str, code: int | None = None, data: object = None) -> None:
        details = (data.get("message") or data.get("details")) if isinstance(data, dict) else data
        super().__init__(f"{message}: {details}" if isinstance(details, str) else message)
        self.code = code
        self.data = data


class PendingReply:
    """The result or error that the agent will give for one request."""

    def __init__(self) -> None:
        self._arrived = trio.Event()
        self._outcome: Json | AgentError = {}

    def resolve(self, outcome: Json | AgentError) -> None:
        self._outcome = outcome
        self._arrived.set()

    async def wait(self) -> Json:
        await self._arrived.wait()
        if isinstance(self._outcome, AgentError):
            raise self._outcome
        return self._outcome


class Connection:
    """Sends requests to an agent. While `listen` runs, it passes on the agent's replies, updates and requests."""

    def __init__(
        self,
        stdin: trio.abc.SendStream,
        stdout: trio.abc.ReceiveStream,
        on_update: Callable[[Json], None],
        on_permission_request: Callable[[Json], Awaitable[Json]],
    ) -> None:
        self._stdin = stdin
        self._stdout = stdout
        self._on_update = on_update
        self._on_permission_request = on_permission_request
        self._send_lock = trio.Lock()
        self._pending: dict[int, PendingReply] = {}
        self._last_id = 0
        self._disconnection: AgentError | None = None

    async def send_request(self, method: str, **params: object) -> PendingReply:
        self._last_id += 1
        reply = self._pending[self._last_id] = PendingReply()
        if self._disconnection:
            reply.resolve(self._disconnection)
        await self._send(id=self._last_id, method=method, params=params)
        return reply

    async def call(self, method: str, **params: object) -> Json:
        """Send a request, and return its result or raise AgentError."""
        reply = await self.send_request(method, **params)
        return await reply.wait()

    async def notify(self, method: str, **params: object) -> None:
        await self._send(method=method, params=params)

    async def listen(self, nursery: trio.Nursery) -> None:
        """Handle the agent's messages until its stdout closes or breaks the protocol. Answers run in `nursery`."""
        unfinished_line = bytearray()
        try:
            async for data in self._stdout:
                unfinished_line += data
                if b"\n" in data:
                    *lines, unfinished_line = unfinished_line.split(b"\n")
                    for line in lines:
                        self._handle_line(line, nursery)
                if len(unfinished_line) > _MAX_LINE_BYTES:
                    raise ValueError("a line is too long")
            self.disconnect("it exited")
        except MALFORMED_MESSAGE_ERRORS as error:
            self.disconnect(f"it sent what is not ACP ({error!r})")

    def disconnect(self, cause: str) -> None:
        """Fail every open and future request. The first cause that is given stands."""
        self._disconnection = self._disconnection or AgentError(cause)
        for reply in self._pending.values():
            reply.resolve(self._disconnection)
        self._pending.clear()

    def _handle_line(self, line: bytearray, nursery: trio.Nursery) -> None:
        try:
            message = json.loads(line.decode(errors="replace"))
        except ValueError:
            return  # Some agents print a banner.
        # A reply is read before it leaves `_pending`, so that a malformed one still fails its request.
        match message:
            case {"method": method, "id": id}:
                nursery.start_soon(self._answer_request, id, method, message.get("params"))
            case {"method": "session/update"}:
                self._on_update(message["params"]["update"])
            case {"id": id, "error": error} if id in self._pending:
                failure = AgentError(str(error["message"]), error["code"], error.get("data"))
                self._pending.pop(id).resolve(failure)
            case {"id": id, "result": result} if id in self._pending:
                outcome = dict(result or {})
                self._pending.pop(id).resolve(outcome)

    async def _answer_request(self, id: object, method: str, params: Json) -> None:
        if method != "session/request_permission":
            await self._send(id=id, error={"code": _UNKNOWN_METHOD, "message": f"Roost does not offer {method}."})
            return
        try:
            await self._send(id=id, result=await self._on_permission_request(params))
        except MALFORMED_MESSAGE_ERRORS as error:
            self.disconnect(f"it asked what is not ACP ({error!r})")

    async def _send(self, **message: object) -> None:
        # If the agent has gone, `listen` reports that.
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async with self._send_lock:
                await self._stdin.send_all(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
