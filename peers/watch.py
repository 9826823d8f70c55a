"""Follows the daemon's events.

While events flow they are read from the bus, which is quick but may drop some. A call to `events.list` fills
each gap, and waits out each quiet spell.
"""

import contextlib
import json

import pynng

from . import rpc
from .flow import Flow, Pause
from .link import Link

_TOPIC = b"event "
_QUIET_SECONDS = 0.05
_BUFFERED_EVENTS = 1024


class Watcher:
    """Gives every event after a sequence number, once and in order. With a `project`, it skips other projects'."""

    def __init__(self, link: Link, after: int, project: str | None) -> None:
        self._link = link
        self._cursor = after
        self._project = project
        self._is_behind = True
        """Whether the daemon has events after the cursor that the bus will not bring."""
        # nng dials in the background, and again whenever the daemon restarts.
        self._bus = pynng.Sub0(topics=_TOPIC, recv_buffer_size=_BUFFERED_EVENTS)
        self._bus.dial(f"ipc://{link.home.bus}", block=False)

    def close(self) -> None:
        self._bus.close()

    def next_events(self) -> Flow[list[rpc.Event]]:
        """Wait until there is at least one new event, and give the new events."""
        while True:
            if not self._is_behind and (yield Pause(_QUIET_SECONDS, or_readable=self._bus.recv_fd)):
                events = self._read_bus()
            else:
                # The bus may have dropped the last event of a burst, and only asking the daemon would show that.
                page = yield from self._link.call(rpc.events.list(after=self._cursor, machine=True, wait=None))
                events, self._cursor, self._is_behind = page["events"], page["cursor"], page["more"]
            if self._project:
                events = [event for event in events if event["project"] in (None, self._project)]
            if events:
                return events

    def _read_bus(self) -> list[rpc.Event]:
        """The events that wait on the bus, up to the first gap in their sequence numbers."""
        events = []
        with contextlib.suppress(pynng.TryAgain):
            while not self._is_behind and len(events) < _BUFFERED_EVENTS:
                event: rpc.Event = json.loads(self._bus.recv(block=False).removeprefix(_TOPIC))
                if event["seq"] == self._cursor + 1:
                    events.append(event)
                    self._cursor += 1
                elif event["seq"] > self._cursor:
                    self._is_behind = True
        return events
