"""One run of a command."""

import contextlib
import functools
import math
import os
import subprocess
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import trio

from ..link import Link
from ..protocol import OUTPUT_BYTES, RUN_VARIABLE, RoostError, in_shell
from ..redaction import Secrets
from ..worktrees.wording import readable
from .output import Output

if TYPE_CHECKING:
    from ..worktrees.attempt import Attempt


async def end_processes(marker: str | None, *sessions: int) -> None:
    # Loaded late: most hosts never need it.
    from . import trees

    await trio.to_thread.run_sync(trees.end, marker, *sessions, limiter=trio.CapacityLimiter(1))


def _attempt_in_worktree(order: dict[str, Any], link: Link) -> "Attempt":
    # Loaded late: most hosts never need them.
    from ..operation import load
    from ..protocol.types import Worktree
    from ..worktrees.attempt import Attempt

    return Attempt(link.home, load(Worktree, order["worktree"]), {RUN_VARIABLE: order["command"]["env"][RUN_VARIABLE]})


class CommandRun:
    def __init__(
        self, order: dict[str, Any], environment: dict[str, str], link: Link, progressed: Callable[[], None]
    ) -> None:
        self._order = order
        self._environment = environment
        self._directory: str = order["directory"]
        self._worktree = _attempt_in_worktree(order, link) if order["worktree"] else None
        secrets = Secrets(environment | order["command"]["env"], order["command"]["secret_names"])
        self._output = Output(link.home.run_log(order["run"]), progressed, secrets)
        self._link = link
        self._failure: str | None = None
        self._progressed = progressed
        self._waiting = trio.CancelScope()
        self._sessions: list[int] = []
        self.pid: int | None = None
        self.stopping = False

    @property
    def log_size(self) -> int:
        return self._output.written

    @property
    def news(self) -> int:
        """Grows when its followers have more to read."""
        return self.log_size

    def stop(self) -> None:
        self.stopping = True
        self._waiting.cancel()

    async def execute(self, logs: trio.Nursery) -> dict[str, Any]:
        """The report. Unless the run succeeded, all its processes are gone by then."""
        reading, writing = os.pipe()
        logs.start_soon(self._output.follow(reading))
        try:
            ending, exit_code = await self._enter_worktree(writing)
            if ending == "succeeded":
                await self._hide_env_files(self._directory)
                ending, exit_code = await self._work(writing)
            if ending == "succeeded" and (check := self._order["check"]):
                self._output.remark(f"checking: {check['argv'][-1]}")
                ending, exit_code = await self._execute(check, writing)
                if ending == "timed_out":
                    self._output.remark(f"the check timed out after {check['timeout']:g}s")
                ending = "unverified" if ending in ("failed", "timed_out") else ending
        except (RoostError, OSError) as error:
            self._output.remark(readable(str(error)))
            ending, exit_code = "failed", None
            await self.end_leftovers()
        finally:
            os.close(writing)
        saved = await self._save_work(has_succeeded=ending == "succeeded")
        if saved is None and ending == "succeeded":
            ending = "failed"
            await self.end_leftovers()
        report = {"ending": ending, "exit_code": exit_code, "failure": self._failure}
        return {**report, "output": self._output.conclude(), **(saved or {})}

    async def _save_work(self, *, has_succeeded: bool) -> dict[str, Any] | None:
        """The part of the report that is about the worktree. None if the work there could not be saved."""
        if not (self._worktree and self._worktree.has_begun):
            return {}
        try:
            saved = await trio.to_thread.run_sync(functools.partial(self._worktree.save, has_succeeded=has_succeeded))
        except (RoostError, OSError) as error:
            reason = readable(str(error))[:OUTPUT_BYTES]
            self._output.remark(reason)
            self._failure = reason if has_succeeded else self._failure
            return None
        for note in saved.notes:
            self._output.remark(note)
        aside = self._worktree.aside_branch
        return {"commit": saved.commit, "diffstat": saved.diffstat, "notes": saved.notes, "aside": aside}

    async def _hide_env_files(self, directory: str) -> None:
        names = self._order["command"]["secret_names"]
        await trio.to_thread.run_sync(self._output.secrets.add_env_files, directory, names)

    def _link_as_run(self) -> Link:
        marker = self._order["command"]["env"][RUN_VARIABLE]
        return Link(self._link.home, self._link.hello | {"run": marker}, may_undo_stop=False)

    async def _work(self, output: int) -> tuple[str, int | None]:
        return await self._execute(self._order["command"], output)

    async def _enter_worktree(self, output: int) -> tuple[str, int | None]:
        if not self._worktree:
            return "succeeded", None
        order = self._order["worktree"]
        try:
            if await trio.to_thread.run_sync(self._worktree.prepare) and order["setup"]:
                await self._hide_env_files(order["path"])
                self._output.remark(f"setting up: {order['setup']}")
                setup = {"argv": in_shell(order["setup"]), "stdin": "", "directory": order["path"]}
                ending, exit_code = await self._execute(self._order["command"] | setup, output)
                if ending != "succeeded":
                    self._failure = f"the set-up failed: {order['setup']}"[:OUTPUT_BYTES]
                    return ending, exit_code
            await trio.to_thread.run_sync(self._worktree.begin)
        except (RoostError, OSError) as error:
            self._failure = f"could not start: {readable(str(error))}"[:OUTPUT_BYTES].removesuffix(".")
            raise
        inside = os.path.relpath(os.path.realpath(self._directory), order["repository"])
        self._directory = os.path.normpath(os.path.join(order["path"], inside))
        os.makedirs(self._directory, exist_ok=True)
        return "succeeded", None

    async def end_leftovers(self) -> None:
        if self._sessions:
            await end_processes(self._order["command"]["env"][RUN_VARIABLE], *self._sessions)

    async def conclude(self, *, accepted: bool) -> None:
        """After the daemon has judged an attempt whose work was saved."""
        if self._worktree:
            with contextlib.suppress(RoostError, OSError):  # This only moves branches. The run's own ref has the work.
                await trio.to_thread.run_sync(functools.partial(self._worktree.conclude, is_accepted=accepted))

    async def _execute(self, command: dict[str, Any], output: int) -> tuple[str, int | None]:
        ending, process = "stopped", None
        if not self.stopping:
            try:
                stdin = subprocess.PIPE if command["stdin"] else subprocess.DEVNULL
                process = await self._start(command, stdin=stdin, stdout=output, stderr=output)
            except OSError as error:
                self._output.remark(f"cannot start the command: {error}")
                ending = "failed"
            else:
                ending = await self._wait(process, command)
        if ending != "succeeded":
            await self.end_leftovers()
        return ending, process and (process.returncode if ending == "succeeded" else await process.wait())

    async def _start(self, command: dict[str, Any], **streams: Any) -> trio.Process:
        directory = command["directory"] or self._directory
        process = await trio.lowlevel.open_process(
            command["argv"],
            **streams,
            cwd=directory,
            env=self._environment | command["env"] | {"PWD": directory},
            start_new_session=True,
        )
        self.pid = process.pid
        self._sessions.append(process.pid)
        self._progressed()
        return process

    async def _wait(self, process: trio.Process, command: dict[str, Any]) -> str:
        with trio.move_on_after(command["timeout"] or math.inf) as self._waiting:
            if self.stopping:
                self._waiting.cancel()
            async with trio.open_nursery() as feeding:
                if process.stdin:
                    feeding.start_soon(feed, process.stdin, command["stdin"].encode())
                await process.wait()
                feeding.cancel_scope.cancel()
        if process.returncode is None:
            return "stopped" if self.stopping else "timed_out"
        return "failed" if process.returncode else "succeeded"


async def feed(stdin: trio.abc.SendStream, data: bytes) -> None:
    async with stdin:
        with contextlib.suppress(trio.BrokenResourceError):
            await stdin.send_all(data)
