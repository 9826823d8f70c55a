"""The blocking client."""

import contextlib
from collections.abc import Iterator
from typing import Self

from . import flow
from .api import Api, StrPath, open_python_session
from .operation import Blocking, load
from .protocol.types import Event


class Client(Api, Blocking):
    """A session that holds one peer. Threads may share it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._keep_unread_after(error)
        self.close()

    def watch(self, after: int | None = None, *, machine: bool = False) -> Iterator[Event]:
        """Give events as they happen, without end. They begin after a sequence number, or else when iteration does."""
        with contextlib.closing(flow.run(self._open_watcher(after, machine))) as watcher:
            while True:
                for event in flow.run(watcher.next_events()):
                    yield load(Event, event)


def connect(
    name: str | None = None,
    path: StrPath = ".",
    *,
    home: StrPath | None = None,
    profile: str | None = None,
    settings: dict[str, object] | None = None,
    model: bool = False,
) -> Client:
    """Hold a peer in the project at `path`, starting the daemon if need be. `settings` are like `--set`."""
    return Client(*flow.run(open_python_session(name, path, home, profile, settings, model)))
