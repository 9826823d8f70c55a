"""The async client, for trio or asyncio. It has the blocking client's methods, as coroutines."""

import contextlib
from collections.abc import AsyncIterator, Generator
from typing import Any, Self

import anyio

from . import async_flow, rpc
from .agent.awaiting import Agent
from .api import Api, StrPath, open_python_session
from .flow import Flow
from .link import Link
from .operation import Awaiting, load
from .protocol import RoostError
from .protocol.types import Event

__all__ = ["Agent", "Client", "RoostError", "connect"]

_GOODBYE_SECONDS = 5.0


class Client(Api, Awaiting):
    """A session that holds one peer. Tasks may share it, and any wait may be cancelled."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._keep_unread_after(error)
        # A cancelled task still frees its name.
        with anyio.move_on_after(None if error is None else _GOODBYE_SECONDS, shield=True):
            await self.close()

    async def watch(self, after: int | None = None, *, machine: bool = False) -> AsyncIterator[Event]:
        """Give events as they happen, without end. They begin after a sequence number, or else when iteration does."""
        with contextlib.closing(await async_flow.run(self._open_watcher(after, machine))) as watcher:
            while True:
                for event in await async_flow.run(watcher.next_events()):
                    yield load(Event, event)


class _Connecting:
    """What `connect` returns. It opens the session when it is awaited, or entered with `async with`."""

    def __init__(self, opening: Flow[tuple[Link, rpc.Peer]]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, Any, Client]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Client:
        self._client = Client(*await async_flow.run(self._opening))
        return self._client

    async def __aexit__(self, type: object, error: BaseException | None, traceback: object) -> None:
        await self._client.__aexit__(type, error, traceback)


def connect(
    name: str | None = None,
    path: StrPath = ".",
    *,
    home: StrPath | None = None,
    profile: str | None = None,
    settings: dict[str, object] | None = None,
    model: bool = False,
) -> _Connecting:
    """Open a session as `roost.peers.connect` does. Use `async with`, or await it and later await `close()`."""
    return _Connecting(open_python_session(name, path, home, profile, settings, model))
