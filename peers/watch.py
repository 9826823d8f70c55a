"""Following events: from the bus while they flow, and over RPC to fill a gap or to wait out a quiet spell."""

import contextlib
import json
from typing import Any

import pynng

from .flow import Flow, Pause
from .link import Link

_TOPIC = b"event "
_QUIET_SECONDS = 0.05
_BUFFERED_ITEMS = 1024


class Watcher:
    """Gives every event after `after` once and in order, whatever the bus drops."""

    def __init__(self, link: Link, after: int, project: str | None) -> None:
        self._link = link
        self._cursor = after
        self._project = project
        self._behind = True
        # nng dials in the background, and again whenever the daemon restarts.
        self._bus = pynng.Sub0(topics=_TOPIC, recv_buffer_size=_BUFFERED_ITEMS)
        self._bus.dial(f"ipc://{link.home.bus}", block=False)

    def close(self) -> None:
        self._bus.close()

    def next_events(self) -> Flow[list[dict[str, Any]]]:
        """Waits for at least one."""
        while True:
            if not self._behind and (yield Pause(_QUIET_SECONDS, or_readable=self._bus.recv_fd)):
                events = self._from_bus()
            else:
                # The last item of a burst may be the one that was dropped, and only this would show it.
                page = yield from self._link.call("events.list", {"after": self._cursor, "machine": True, "wait": None})
                events, self._cursor, self._behind = page["events"], page["cursor"], page["more"]
            if wanted := [event for event in events if not self._project or event["project"] in (None, self._project)]:
                return wanted

    def _from_bus(self) -> list[dict[str, Any]]:
        events = []
        with contextlib.suppress(pynng.TryAgain):
            while not self._behind and len(events) < _BUFFERED_ITEMS:
                event = json.loads(self._bus.recv(block=False).removeprefix(_TOPIC))
                if event["seq"] == self._cursor + 1:
                    events.append(event)
                    self._cursor += 1
                elif event["seq"] > self._cursor:
                    self._behind = True
        return events
