"""Putting a call to the daemon before it is made, and telling it afterwards."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import trio

from ... import async_flow
from ...link import Link, new_key
from ...protocol import Json, RoostError
from .results import Denied

_PARTING_SECONDS = 10


@dataclass
class Permit:
    warning: str = ""
    """Whose work the call runs into."""
    env: dict[str, str] = field(default_factory=dict)
    """The variables of its grant."""
    wrote: list[str] = field(default_factory=list)
    """An edit adds its file. After a command, these are the files that the daemon found."""

    def with_warning(self, text: str) -> str:
        return f"{text}\n{self.warning}" if self.warning else text


class Consent:
    def __init__(self, link: Link, directory: str, grants: str) -> None:
        self._link, self._directory, self._grants = link, directory, grants

    async def call(self, method: str, /, **params: Any) -> Any:
        return await async_flow.run(self._link.call(method, params))

    @contextlib.asynccontextmanager
    async def to(
        self, kind: str, *, preview: str = "", screened: bool = False, offered: bool = True, **action: Any
    ) -> AsyncIterator[Permit]:
        """Raises Denied. Leaving it ends the call's grant, or takes back its question."""
        key, permit = new_key(), Permit()
        asked = {"call": key, "tool": key, "grants": self._grants, "preview": preview, "screened": screened}
        asked |= {
            "action": {"kind": kind, "directory": self._directory, **action},
            "offered": offered,
            "reports": True,
            "wait": None,
        }
        is_open = True
        try:
            answer = await self.call("permissions.ask", **asked)
            is_open = answer["allowed"] and kind in ("edit", "command")
            if answer["request"]:
                permit.env = await self._grant(answer["request"])
                # What was written while it waited is not this command's.
                answer = await self.call("permissions.ask", **asked)
            if not answer["allowed"]:
                raise Denied(answer["reason"])
            permit.warning = answer["warning"]
            yield permit
        finally:
            if is_open:
                with trio.move_on_after(_PARTING_SECONDS, shield=True), contextlib.suppress(RoostError):
                    ended = {"tool": key, "wrote": permit.wrote, "directory": self._directory}
                    permit.wrote = await self.call("permissions.ended", **ended)

    async def _grant(self, id: str) -> Json:
        request = await self.call("resources.wait", id=id, wait=None)
        if request["state"] != "granted":
            raise Denied("its turn at a resource was given up")
        return request["env"]

    async def readable(self, paths: list[str]) -> list[str]:
        """Those that neither the floor nor a deny rule covers."""
        return await self.call("permissions.screen", paths=paths, directory=self._directory) if paths else []
