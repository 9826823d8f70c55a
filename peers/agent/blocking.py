"""Roost's own agent, for the blocking client."""

from collections.abc import Iterator
from typing import Self, Unpack

from .. import flow
from ..operation import Blocking
from .api import AgentApi, RunApi, Terms
from .events import Event, Result


class Run(RunApi, Blocking):
    """One request."""

    def events(self) -> Iterator[Event]:
        """Those not yet seen, up to `Done`."""
        while event := flow.run(self._next_event()):
            yield event


class Agent(AgentApi, Blocking):
    """One conversation, which ends with `close` or with this process."""

    _run_type = Run

    def __enter__(self) -> Self:
        flow.run(self._open())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, prompt: str, **terms: Unpack[Terms]) -> Run:
        """Begin a request. If one is running, this steers it and gives that one."""
        return flow.run(self._send(prompt, terms))

    def run(self, prompt: str, **terms: Unpack[Terms]) -> Result:
        """Send, and wait. Giving up the wait aborts the request."""
        return flow.run(self._run(prompt, terms))

    def wake(self, timeout: float | None = None) -> Run | None:
        """Wait until it is idle and a peer's mail begins a request. None if the time is over first."""
        return flow.run(self._wake(timeout))

    def stream(self, prompt: str, **terms: Unpack[Terms]) -> Iterator[Event]:
        """Send, and give the request's events."""
        return self.send(prompt, **terms).events()
