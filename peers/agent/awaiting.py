"""Roost's own agent, for trio or asyncio."""

import inspect
from collections.abc import AsyncIterator, Awaitable
from typing import Any, Self, Unpack

import anyio
import anyio.from_thread

from .. import async_flow
from ..operation import Awaiting
from .api import AgentApi, Answer, RunApi, Terms
from .events import Event, Permission, Result

_CLOSING_SECONDS = 15


class Run(RunApi, Awaiting):
    """One request."""

    async def events(self) -> AsyncIterator[Event]:
        """Those not yet seen, up to `Done`."""
        while event := await async_flow.run(self._next_event()):
            yield event


async def _awaited(answer: Awaitable[Any]) -> Any:
    return await answer


class Agent(AgentApi, Awaiting):
    """As `roost.peers.Agent`, with coroutines. `on_permission` may be one; a plain function runs on a thread."""

    _run_type = Run

    async def __aenter__(self) -> Self:
        await async_flow.run(self._open())
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.move_on_after(_CLOSING_SECONDS, shield=True):
            await self.close()

    def _ask(self, question: Permission) -> Answer:
        answer = super()._ask(question)
        return anyio.from_thread.run(_awaited, answer) if inspect.isawaitable(answer) else answer

    async def send(self, prompt: str, **terms: Unpack[Terms]) -> Run:
        return await async_flow.run(self._send(prompt, terms))

    async def run(self, prompt: str, **terms: Unpack[Terms]) -> Result:
        return await async_flow.run(self._run(prompt, terms))

    async def wake(self, timeout: float | None = None) -> Run | None:
        return await async_flow.run(self._wake(timeout))

    async def stream(self, prompt: str, **terms: Unpack[Terms]) -> AsyncIterator[Event]:
        async for event in (await self.send(prompt, **terms)).events():
            yield event
