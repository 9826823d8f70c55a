"""Roost's own tools, as MCP offers them, used as the run."""

import os
from typing import Any

import trio

from ... import async_flow, work
from ...completion import run_check
from ...link import Link, new_key
from ...protocol import Json, RoostError
from .results import Denied, ToolResult


class OwnTools:
    def __init__(self, link: Link, directory: str, environment: dict[str, str], seconds: float) -> None:
        # A team that it starts, and the files that it names, are where the agent is.
        self._link = Link(link.home, link.hello | {"path": directory}, may_undo_stop=False)
        self._environment, self._seconds = environment, seconds
        self._from = {"agent": {"product": "mcp", "pid": os.getppid(), "directory": directory}, "reader": new_key()}

    def close(self) -> None:
        self._link.close()

    async def use(self, name: str, arguments: Json) -> ToolResult:
        if type(wait := arguments.get("wait_ms")) in (int, float):
            arguments = arguments | {"wait_ms": min(wait, self._seconds * 1000)}  # pyright: ignore[reportArgumentType]
        asked = self._from | {"name": name, "arguments": arguments}
        try:
            outcome = await self._call("tools.call", asked)
            if outcome["errand"]:
                outcome = await self._call("tools.call", asked | {"done": await self._run(**outcome["errand"])})
        except RoostError as error:
            if error.code == "NOT_ALLOWED":
                raise Denied(error.message.rstrip(".")) from None
            raise
        return ToolResult(outcome["text"], mail=outcome["ack"])

    async def mail(self) -> ToolResult:
        outcome = await self._call("tools.mail", self._from)
        return ToolResult(outcome["text"], mail=outcome["ack"])

    async def _run(self, name: str, params: Json) -> Any:
        if name == "check":
            return await trio.to_thread.run_sync(run_check, params, self._environment, abandon_on_cancel=True)
        launch = {"start_team": work.start_team, "run_team": work.run_team}[name]
        return (await async_flow.run(launch(self._link, **params)))["id"]

    async def _call(self, method: str, params: Json) -> Any:
        return await async_flow.run(self._link.call(method, params))
