"""Permission questions at a terminal. They are put one at a time, so an answer is for the one that was last shown."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..peers import flow
from ..peers.agent import events
from ..peers.link import Link
from ..peers.protocol import RoostError
from . import output
from .commands.notices import question, read_answer
from .notice_watcher import settled_line


def has_terminal() -> bool:
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError):
        return False


class Questions:
    def __init__(self, link: Link, show: Callable[[str], None]) -> None:
        self._link = link
        self._show = show
        self._lock = threading.RLock()
        self._waiting: dict[str, dict[str, Any]] = {}
        self._answered: str | None = None

    def hear(self, event: events.Event) -> None:
        """Put a request's question, or see whether one still stands."""
        if isinstance(event, events.ToolResult | events.Done):
            self.refresh()
        elif isinstance(event, events.Permission):
            with self._lock:
                self._waiting[event.notice] = {"id": event.notice, "text": event.text, "action": event.action}
                is_first = len(self._waiting) == 1
            if is_first:
                self._put()

    def answer(self, line: str) -> bool:
        """Whether the line was an answer."""
        with self._lock:
            if not self._waiting or not (answer := read_answer(line)):
                return False
            id = self._answered = next(iter(self._waiting))
        try:
            flow.run(self._link.call("notices.decide", {"id": id, **answer}, outwait_stop=False))
        except RoostError as error:
            self._show(f"roost: {error.message}")
        self.refresh()
        return True

    def refresh(self) -> None:
        """Drop those that were settled, here or elsewhere, or whose time ran out."""
        with self._lock:
            known = list(self._waiting)
        if not known:
            return
        still_open = {each["id"] for each in flow.run(self._link.call("notices.list", {}, outwait_stop=False))}
        with self._lock:
            shown = next(iter(self._waiting), None)
            self._waiting = {id: each for id, each in self._waiting.items() if id in still_open or id not in known}
            has_moved_on = shown not in self._waiting
        if has_moved_on:
            if shown and shown != self._answered:
                self._show(settled_line(shown))
            self._put()

    def _put(self) -> None:
        with self._lock:
            first = next(iter(self._waiting.values()), None)
        if first:
            self._show(f"{output.indented(first['text'])}\n{question(first)}")
