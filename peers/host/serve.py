"""The host's loop: take orders, execute them, report. It keeps no queue and makes no decision."""

import os
from collections import defaultdict
from typing import Any

import trio

from .. import async_flow
from ..link import Link
from ..protocol import RoostError
from .command import CommandRun, end_processes

_RETRY_SECONDS = 1.0
_PROGRESS_SECONDS = 0.05


def _kind_of(order: dict[str, Any]) -> type[CommandRun]:
    if not order["command"]["agent"]:
        return CommandRun
    if not order["command"]["argv"]:
        from .own import OwnRun

        return OwnRun
    from .agent import AgentRun

    return AgentRun


class Host:
    def __init__(self, link: Link) -> None:
        self._link = link
        # ROOST_AS named the submitter. Commands in a run are known by the run's marker instead.
        self._environment = {name: value for name, value in os.environ.items() if name != "ROOST_AS"}
        self._marker = ""
        self._runs: dict[str, CommandRun] = {}
        self._lanes: dict[str, trio.Lock] = defaultdict(trio.Lock)
        """One for each task, and one for all a worker's goals."""
        self._told: dict[str, int] = {}
        self._progress = trio.Event()

    async def serve(self) -> None:
        # Processes that a successful run left may still write, so the logs outlast the work.
        async with trio.open_nursery() as logs, trio.open_nursery() as helpers:
            helpers.start_soon(self._report_progress)
            async with trio.open_nursery() as runs:
                orders = await self._obey(runs, logs)
                if orders["state"] == "stopping":
                    for run in self._runs.values():
                        run.stop()
            if orders["state"] == "stopping":
                await end_processes(self._marker)
                await self._call("hosts.poll", {"swept": True})
            helpers.cancel_scope.cancel()

    async def _obey(self, runs: trio.Nursery, logs: trio.Nursery) -> dict[str, Any]:
        """Follow orders for as long as the state is `working`, and give the last."""
        after = None
        while True:
            stopping = [id for id, run in self._runs.items() if run.stopping]
            orders = await self._call("hosts.poll", {"after": after, "stopping": stopping, "wait": None})
            self._marker = orders["marker"]
            if orders["state"] != "working":
                return orders
            for order in orders["start"]:
                after = order["run"]
                self._runs[after] = _kind_of(order)(order, self._environment, self._link, self._note_progress)
                runs.start_soon(self._execute, after, order["command"]["env"].get("ROOST_TASK_ID", ""), logs)
            for id in orders["stop"]:
                if id in self._runs:
                    self._runs[id].stop()

    async def _execute(self, id: str, lane: str, logs: trio.Nursery) -> None:
        # The next run in its lane is ordered as this one is reported, and must not start until this is cleared away.
        async with self._lanes[lane]:
            report = await self._runs[id].execute(logs)
            accepted = await self._call("runs.finish", {"run": id, **report})
            if report["ending"] == "succeeded" and not accepted:
                await self._runs[id].end_leftovers()
            if "commit" in report:
                await self._runs[id].conclude(accepted=accepted)
        del self._runs[id]

    def _note_progress(self) -> None:
        self._progress.set()

    async def _report_progress(self) -> None:
        """After a pause, so that a short run costs no request and a talkative one costs few."""
        while True:
            await self._progress.wait()
            await trio.sleep(_PROGRESS_SECONDS)
            self._progress = trio.Event()
            told, self._told = self._told, {id: run.news for id, run in self._runs.items() if run.pid or run.news}
            offsets = {id: self._runs[id].log_size for id, news in self._told.items() if news != told.get(id, 0)}
            pids = {id: pid for id in self._told if id not in told and (pid := self._runs[id].pid)}
            if offsets or pids:
                await self._call("runs.progress", {"offsets": offsets, "pids": pids})

    async def _call(self, method: str, params: dict[str, Any]) -> Any:
        """Outlast a full disk, a broken configuration or a daemon that cannot start: results must not be lost."""
        while True:
            try:
                return await async_flow.run(self._link.call(method, params))
            except RoostError as error:
                if error.code == "NOT_FOUND" or not os.path.isdir(self._link.home.path):
                    # Nothing knows of this work any more, so nothing could ever cancel it.
                    if self._marker:
                        await end_processes(self._marker)
                    os._exit(0)
            await trio.sleep(_RETRY_SECONDS)
