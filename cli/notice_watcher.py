"""Which notices are new, and which of the questions that were shown no longer stand."""

from typing import Any

from ..peers.flow import Flow, Pause
from ..peers.link import Link
from .change_waiter import Changes

Notice = dict[str, Any]
_GRACE_SECONDS = 0.2
"""A question that a program answers within this time is never shown."""


def settled_line(id: str) -> str:
    return f"{id} is settled, and needs no answer."


class NoticeNews:
    def __init__(self, link: Link, shown: list[Notice]) -> None:
        self.open = {notice["id"]: notice for notice in shown}
        self._link = link
        self._changes = Changes(link)

    def next(self) -> Flow[tuple[list[Notice], list[str]]]:
        """Waits for new notices or the ids of settled questions."""
        while True:
            if any(notice["asks"] for notice in self.open.values()):
                yield from self._changes.wait()
            else:
                yield from self._link.call("notices.list", {"after": next(reversed(self.open), None), "wait": None})
            found = yield from self._read()
            if any(notice["asks"] and id not in self.open for id, notice in found.items()):
                yield Pause(_GRACE_SECONDS)
                found = yield from self._read()
            new = [notice for id, notice in found.items() if id not in self.open]
            settled = [id for id, notice in self.open.items() if notice["asks"] and id not in found]
            self.open = found
            if new or settled:
                return new, settled

    def _read(self) -> Flow[dict[str, Notice]]:
        return {notice["id"]: notice for notice in (yield from self._link.call("notices.list", {}))}
