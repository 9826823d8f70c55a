"""Snapshots: one when something has changed, and none otherwise."""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable
from typing import Any

import anyio
import pynng

from ...peers import async_flow
from ...peers.link import Link, dial
from ...peers.protocol import RoostError
from ...peers.watch import Watcher

Snapshot = dict[str, Any]

_OUTPUT = b"output "
_REST_SECONDS = 0.025
_SLOW_SECONDS = 2.0
_RETRY_SECONDS = 1.0
_TICK_SECONDS = 1.0


class Feed:
    def __init__(self, link: Link, changed: Callable[[], None], *, machine: bool) -> None:
        self.machine = machine
        self.pages: dict[str, int] = {}
        """For each team that is unfolded, how many tasks to skip."""
        self.snapshot: Snapshot | None = None
        self.stale: str | None = None
        """Why the snapshot may be out of date."""
        self.stale_since = 0.0
        self._link = link
        self._elsewhere: dict[str, Link] = {}
        self._changed = changed
        self._wanted = asyncio.Event()

    def want(self) -> None:
        self._wanted.set()

    def link(self, project: str | None) -> Link:
        """The way to act in a project, as a shell command started there would."""
        if not (project and self.snapshot) or project == self.snapshot["project"]:
            return self._link
        if not (path := self.snapshot["directories"].get(project)):
            raise RoostError("NOT_FOUND", f"The folder of {project} is gone.")
        if path not in self._elsewhere:
            self._elsewhere[path] = Link(self._link.home, {**self._link.hello, "path": path}, may_undo_stop=False)
        return self._elsewhere[path]

    async def call(self, project: str | None, method: str, params: dict[str, Any]) -> Any:
        slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, self._unanswered)
        try:
            return await async_flow.run(self.link(project).call(method, params, outwait_stop=False))
        finally:
            slow.cancel()

    def _unanswered(self) -> None:
        self._doubt("the daemon does not answer")
        self.want()  # Only a snapshot ends the doubt.

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._while_connected()
                except* RoostError as errors:
                    await self._outwait(errors.exceptions[0])
        finally:
            for link in self._elsewhere.values():
                link.close()

    async def _outwait(self, error: Exception) -> None:
        if isinstance(error, RoostError) and error.code == "DAEMON_STOPPED":
            self._doubt("the daemon was stopped; any roost command starts it")
            with contextlib.suppress(RoostError):
                await async_flow.run(self._link.connect())
        else:
            self._doubt(str(error))
            await anyio.sleep(_RETRY_SECONDS)

    def _doubt(self, why: str) -> None:
        if not self.stale:
            self.stale_since = time.time()
        self.stale = why
        self._changed()

    async def _while_connected(self) -> None:
        seq = (await self._fetch())["seq"]
        # A link hides a restart from its callers. This connection asks nothing, and is readable only at its end.
        if witness := dial(self._link.home):
            with witness:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._follow_events, seq)
                    tasks.start_soon(self._follow_output)
                    tasks.start_soon(self._refresh)
                    await anyio.wait_readable(witness)
                    tasks.cancel_scope.cancel()
        self._doubt("the daemon is gone; reconnecting")

    async def _fetch(self) -> Snapshot:
        self._wanted.clear()
        try:
            snapshot = await self.call(None, "overview.get", {"machine": self.machine, "pages": self.pages})
        except RoostError as error:
            if error.code == "NOT_ALLOWED":
                self.machine = False
            raise
        self.snapshot, self.stale = snapshot, None
        self._changed()
        return snapshot

    def _until_a_bar_moves(self) -> float | None:
        """Only a time budget is spent without any event. It is shown in hundredths."""
        goals = self.snapshot["goals"] if self.snapshot else []
        budgets = [goal["time_budget"] for goal in goals if goal["status"] == "active" and goal["time_budget"]]
        return max(_TICK_SECONDS, min(budgets) / 100) if budgets else None

    async def _refresh(self) -> None:
        while True:
            with anyio.move_on_after(self._until_a_bar_moves()):
                await self._wanted.wait()
            began = time.monotonic()
            await self._fetch()
            # In a burst, this leaves the daemon and the keyboard most of the time.
            await anyio.sleep(max(_REST_SECONDS, 2 * (time.monotonic() - began)))

    async def _follow_events(self, after: int) -> None:
        # Of every project, since they share threads and resources.
        with contextlib.closing(Watcher(self._link, after, None)) as watcher:
            while True:
                await async_flow.run(watcher.next_events())
                self.want()
                await anyio.sleep(_REST_SECONDS)

    async def _follow_output(self) -> None:
        with pynng.Sub0(topics=_OUTPUT) as bus:
            bus.dial(f"ipc://{self._link.home.bus}", block=False)
            while True:
                await anyio.wait_readable(bus.recv_fd)
                with contextlib.suppress(pynng.TryAgain):
                    run = json.loads(bus.recv(block=False).removeprefix(_OUTPUT))["run"]
                    if self.snapshot and any(each["id"] == run for each in self.snapshot["runs"]):
                        self.want()
