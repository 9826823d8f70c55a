"""The tools of one configured MCP server. The SDK is slow to load, so this is imported only when there is one."""

import contextlib
import functools
import json
import re
import tempfile
import zlib
from typing import IO, Any

import httpx2
import trio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from ...protocol import Json
from ..keys import Keys
from .commands import without_keys
from .consent import Consent
from .results import Mistake, Tool, ToolResult, cut

_OPENING_SECONDS, _CLOSING_SECONDS = 30, 10
_MAX_PAGES = 20
_NAME_CHARACTERS = 64
_COMPLAINT_CHARACTERS, _PREVIEW_CHARACTERS = 300, 2000


def _offered_name(server: str, tool: str) -> str:
    """No built-in name starts so. One that a provider would refuse is respelt, and stays distinct."""
    name = f"mcp__{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= _NAME_CHARACTERS and "__" not in server:
        return name
    return f"{plain[: _NAME_CHARACTERS - 9]}_{zlib.crc32(f'{server}/{tool}'.encode()):08x}"


def _in_words(error: BaseException) -> str:
    return _in_words(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or repr(error)


class Server:
    """It runs outside its caller's nurseries, so that its failure cancels nothing there."""

    def __init__(
        self, terms: Json, consent: Consent, directory: str, environment: dict[str, str], keys: Keys, seconds: float
    ) -> None:
        self.name: str = terms["name"]
        self.tools: list[Tool] = []
        self.problem: str | None = None
        self.settled, self._ended, self._closing = trio.Event(), trio.Event(), trio.Event()
        self._terms, self._consent, self._directory, self._keys = terms, consent, directory, keys
        self._environment, self._seconds = environment, seconds
        self._life = trio.CancelScope(deadline=trio.current_time() + min(seconds, _OPENING_SECONDS))
        trio.lowlevel.spawn_system_task(self._serve)

    async def close(self) -> None:
        self._closing.set()
        self._life.deadline = trio.current_time() + _CLOSING_SECONDS * self.settled.is_set()
        await self._ended.wait()

    async def _serve(self) -> None:
        problem = "it did not answer in time"
        with tempfile.TemporaryFile("w+", errors="replace") as complaints:
            try:
                with self._life:
                    async with contextlib.AsyncExitStack() as stack:
                        client = await stack.enter_async_context(Client(await self._transport(stack, complaints)))
                        self.tools = await self._list(client)
                        self._life.deadline = float("inf")
                        self.settled.set()
                        await self._closing.wait()
            except Exception as error:
                problem = _in_words(error)
            finally:
                if not self.settled.is_set():
                    complaints.seek(0)
                    said = self._keys.redact_output(complaints.read(1 << 20))[-_COMPLAINT_CHARACTERS:]
                    self.problem = " ".join(self._keys.redact_output(f"{problem} {said}").split())
                self.settled.set()
                self._ended.set()

    async def _transport(self, stack: contextlib.AsyncExitStack, complaints: IO[str]) -> Any:
        terms = self._terms
        if terms["problem"]:
            raise Mistake(terms["problem"])
        if terms["command"]:
            program, *arguments = terms["command"]
            environment = without_keys(self._environment | terms["env"], self._keys)
            started = StdioServerParameters(command=program, args=arguments, env=environment, cwd=self._directory)
            return stdio_client(started, complaints)  # pyright: ignore[reportArgumentType]
        headers = {}
        if variable := terms["token_env"]:
            if not (token := self._keys.get(variable)):
                raise Mistake(f"{variable} is not set")
            headers["Authorization"] = f"Bearer {token}"
        http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=None))
        return streamable_http_client(terms["url"], http_client=http)

    async def _list(self, client: Client) -> list[Tool]:
        found, cursor = [], None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            found += page.tools
            if not (cursor := page.next_cursor):
                break
        return [
            Tool(
                {
                    "name": _offered_name(self.name, each.name),
                    "description": each.description or "",
                    "inputSchema": each.input_schema,
                },
                functools.partial(self._use, client, each.name),
            )
            for each in found
        ]

    async def _use(self, client: Client, tool: str, arguments: Json) -> ToolResult:
        async with self._consent.to("tool", server=self.name, subject=tool, preview=_shown(arguments)):
            try:
                with trio.fail_after(self._seconds):
                    result = await client.call_tool(tool, arguments)
            except trio.TooSlowError:
                raise Mistake(f"It timed out after {self._seconds:g}s, agent.limits.max_tool_seconds.") from None
            except Exception as error:
                raise Mistake(f"The MCP server {self.name} failed: {_in_words(error)}") from None
        parts = [_text_of(each) for each in result.content]
        return ToolResult("\n".join(parts) or str(result.structured_content or "Done."), is_error=bool(result.is_error))


def _shown(arguments: Json) -> str:
    return cut(json.dumps(arguments, ensure_ascii=False), _PREVIEW_CHARACTERS)


def _text_of(part: Any) -> str:
    text = getattr(getattr(part, "resource", part), "text", None)
    return f"[roost: {part.type} content is left out]" if text is None else text
