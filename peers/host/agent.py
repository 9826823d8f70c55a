"""One run of an ACP agent: a command whose stdin and stdout are a conversation."""

import contextlib
import math
import os
import subprocess
from typing import Any

import trio

from .. import async_flow
from ..link import Link
from ..protocol import GRANTS_VARIABLE, RoostError
from .acp import AgentError
from .command import CommandRun, end_processes
from .conversation import Conversation, Unavailable

_PARTING_SECONDS = 2
_LAST_WORDS_SECONDS = 0.5
_COMPLAINT_BYTES = 400


class AgentRun(CommandRun):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._complaint = b""
        """The end of its stderr, which is mostly the product's own logging, and so stays out of the log."""
        self._has_said_all = trio.Event()

    async def _work(self, output: int) -> tuple[str, int | None]:
        command = self._order["command"]
        with contextlib.closing(self._link_as_run()) as link:
            ending = "stopped" if self.stopping else await self._run(command, link)
        if ending != "succeeded":
            await self.end_leftovers()
        return ending, None

    async def _run(self, command: dict[str, Any], link: Link) -> str:
        try:
            process = await self._start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except (OSError, ValueError) as error:
            return await self._give_up(link, Unavailable(AgentError(str(error))))
        assert process.stdin and process.stdout and process.stderr
        grants = (os.environ | command["env"]).get(GRANTS_VARIABLE, "")
        conversation = Conversation(process, link, self._directory, self._output, grants)
        async with process.stdout, process.stderr, trio.open_nursery() as helpers:
            helpers.start_soon(conversation.agent.listen, helpers)
            helpers.start_soon(conversation.free_grants)
            helpers.start_soon(self._keep_complaint, process.stderr)
            helpers.start_soon(self._watch, process, conversation)
            ending = await self._converse(conversation, command, link)
            await process.stdin.aclose()
            with trio.move_on_after(_PARTING_SECONDS if ending == "succeeded" else 0):
                await process.wait()
            # By its session alone: a server or a team that it has left on purpose has its own.
            await end_processes(None, process.pid)
            await process.wait()
            helpers.cancel_scope.cancel()
        return ending

    async def _converse(self, conversation: Conversation, command: dict[str, Any], link: Link) -> str:
        with trio.move_on_after(command["timeout"] or math.inf) as self._waiting:
            if self.stopping:
                self._waiting.cancel()
            try:
                self._failure = await conversation.hold(command["agent"])
            except Unavailable as trouble:
                with trio.move_on_after(0 if trouble.signed_out else _LAST_WORDS_SECONDS):
                    await self._has_said_all.wait()
                return await self._give_up(link, trouble)
            except RoostError as error:
                self._failure = error.message.rstrip(".")
            return "failed" if self._failure else "succeeded"
        return "stopped" if self.stopping else "timed_out"

    async def _give_up(self, link: Link, trouble: Unavailable) -> str:
        said = "" if trouble.signed_out else " ".join(self._complaint.decode(errors="replace").split())
        detail = self._output.secrets.redact(f"{trouble}: {said}" if said else str(trouble))
        report = {"signed_out": trouble.signed_out, "detail": detail}
        with trio.CancelScope(shield=True):
            try:
                problem = await async_flow.run(link.call("runs.unavailable", report))
            except RoostError as error:
                problem = error.message
            self._output.remark(problem)
            self._failure = problem
        return "failed"

    async def _keep_complaint(self, stderr: trio.abc.ReceiveStream) -> None:
        async for data in stderr:
            self._complaint = self._output.secrets.redact_bytes(self._complaint + data)[-_COMPLAINT_BYTES:]
        self._has_said_all.set()

    async def _watch(self, process: trio.Process, conversation: Conversation) -> None:
        """A child may keep its stdout open after it has died."""
        await process.wait()
        await trio.sleep(_LAST_WORDS_SECONDS)
        conversation.agent.break_off("it exited")
