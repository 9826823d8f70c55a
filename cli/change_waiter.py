"""Waiting for something to change in the project, for views that then read its state again."""

from ..peers.flow import Flow, Pause
from ..peers.link import Link
from ..peers.protocol import RoostError

_GATHER_SECONDS = 0.1


class Changes:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._cursor: int | None = None

    def wait(self) -> Flow[None]:
        """The first call returns at once. A burst of events, however long, costs one reading per pause."""
        if self._cursor is not None:
            yield Pause(_GATHER_SECONDS)
            try:
                asked = {"after": self._cursor, "limit": 1, "wait": None}
                yield from self._link.call("events.list", asked, outwait_stop=False)
            except RoostError as error:
                if error.code != "DAEMON_STOPPED":  # Its return is a change too.
                    raise
        self._cursor = (yield from self._link.call("events.list", {"limit": 1, "machine": True}))["cursor"]
