"""Waiting for something to change in the project, for views that then read its state again."""

from ..peers import rpc
from ..peers.flow import Flow, Pause
from ..peers.link import Link
from ..peers.protocol import RoostError

_GATHER_SECONDS = 0.1


class ChangeWaiter:
    """Waits for the project's next event, remembering how far it has read in the event log."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._cursor: int | None = None

    def wait(self) -> Flow[None]:
        """Wait until the project has had an event since the last call. The first call returns at once.

        Each wait begins with a short pause, so that a burst of events does not cause a redraw for each one.
        """
        if self._cursor is not None:
            yield Pause(_GATHER_SECONDS)
            try:
                yield from self._link.call(rpc.events.list(after=self._cursor, limit=1, wait=None), outwait_stop=False)
            except RoostError as error:
                # The next call waits for a stopped daemon, whose return counts as a change.
                if error.code != "DAEMON_STOPPED":
                    raise
        latest = yield from self._link.call(rpc.events.list(limit=1, machine=True))
        self._cursor = latest["cursor"]
