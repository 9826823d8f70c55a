"""Watching for new notices, and for questions that have been settled. A question is a notice that asks for approval."""

from ..peers import rpc
from ..peers.flow import Flow, Pause
from ..peers.link import Link
from .change_waiter import ChangeWaiter

_GRACE_SECONDS = 0.2
"""A question that a program answers within this time is never shown."""


def settled_line(id: str) -> str:
    return f"{id} is settled, and needs no answer."


class NoticeWatcher:
    """Remembers which notices are open, in order to report the ones that are new or have been settled."""

    def __init__(self, link: Link, already_shown: list[rpc.Notice]) -> None:
        self._known = {notice["id"]: notice for notice in already_shown}
        self._link = link
        self._changes = ChangeWaiter(link)

    def next_changes(self) -> Flow[tuple[list[rpc.Notice], list[str]]]:
        """Wait for news, and return the new notices and the ids of the questions that have been settled."""
        while True:
            if any(notice["asks"] for notice in self._known.values()):
                # `notices.list` can wait only for a new notice, and not for a question to be settled.
                yield from self._changes.wait()
            else:
                newest_id = next(reversed(self._known), None)
                yield from self._link.call(rpc.notices.list(after=newest_id, wait=None))
            current = yield from self._read()
            if any(notice["asks"] and id not in self._known for id, notice in current.items()):
                yield Pause(_GRACE_SECONDS)
                current = yield from self._read()
            new = [notice for id, notice in current.items() if id not in self._known]
            settled_ids = [id for id, notice in self._known.items() if notice["asks"] and id not in current]
            self._known = current
            if new or settled_ids:
                return new, settled_ids

    def _read(self) -> Flow[dict[str, rpc.Notice]]:
        """Fetch the open notices, by id."""
        notices = yield from self._link.call(rpc.notices.list())
        return {notice["id"]: notice for notice in notices}
