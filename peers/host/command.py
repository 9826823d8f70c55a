"""One run of a command."""

import contextlib
import math
import os
import subprocess
from collections.abc import Callable
from typing import Any

import trio

from ..protocol import RUN_VARIABLE
from ..protocol.home import Home
from .output import Output


async def end_processes(marker: str, *sessions: int) -> None:
    # Loaded late: most hosts never need it.
    from . import trees

    await trio.to_thread.run_sync(trees.end, marker, *sessions, limiter=trio.CapacityLimiter(1))


class CommandRun:
    def __init__(
        self, order: dict[str, Any], environment: dict[str, str], home: Home, progressed: Callable[[], None]
    ) -> None:
        self._command = order["command"]
        self._directory = order["directory"]
        self._environment = environment | self._command["env"] | {"PWD": self._directory}
        self._output = Output(home.run_log(order["run"]), progressed)
        self._progressed = progressed
        self.pid: int | None = None
        self._waiting = trio.CancelScope()
        self.marker: str = self._command["env"][RUN_VARIABLE]
        self.stopping = False

    @property
    def log_size(self) -> int:
        return self._output.written

    def stop(self) -> None:
        self.stopping = True
        self._waiting.cancel()

    async def execute(self, logs: trio.Nursery) -> dict[str, Any]:
        """The report. Unless the command succeeded, all its processes are gone by then."""
        ending, exit_code = await self._execute(logs)
        return {"ending": ending, "exit_code": exit_code, "output": self._output.conclude()}

    async def _execute(self, logs: trio.Nursery) -> tuple[str, int | None]:
        if self.stopping:
            return "stopped", None
        try:
            process = await self._start(logs)
        except OSError as error:
            self._output.append(os.fsencode(f"roost: cannot start the command: {error}\n"))
            return "failed", None
        self.pid = process.pid
        self._progressed()
        self._waiting.relative_deadline = self._command["timeout"] or math.inf
        with self._waiting:
            async with trio.open_nursery() as feeding:
                if process.stdin:
                    feeding.start_soon(self._feed, process.stdin)
                await process.wait()
                feeding.cancel_scope.cancel()
        if process.returncode == 0:
            return "succeeded", 0
        ending = "failed" if process.returncode else "stopped" if self.stopping else "timed_out"
        await end_processes(self.marker, process.pid)
        return ending, await process.wait()

    async def _start(self, logs: trio.Nursery) -> trio.Process:
        reading, writing = os.pipe()
        logs.start_soon(self._output.follow(reading))
        try:
            return await trio.lowlevel.open_process(
                self._command["argv"],
                stdin=subprocess.PIPE if self._command["stdin"] else subprocess.DEVNULL,
                stdout=writing,
                stderr=writing,
                cwd=self._directory,
                env=self._environment,
                start_new_session=True,
            )
        finally:
            os.close(writing)

    async def _feed(self, stdin: trio.abc.SendStream) -> None:
        async with stdin:
            with contextlib.suppress(trio.BrokenResourceError):
                await stdin.send_all(self._command["stdin"].encode())
