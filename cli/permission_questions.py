"""Asking the person at a terminal whether Roost's own agent may do something."""

import threading
from collections.abc import Callable

from ..peers import flow, rpc
from ..peers.agent import events
from ..peers.link import Link
from ..peers.protocol import RoostError
from . import output
from .commands.notices import approval_prompt, parse_answer
from .notice_watcher import settled_line


class PermissionQuestions:
    """A queue of the agent's questions. Only the oldest is shown, so a typed answer always applies to that one.

    One thread adds the questions while another reads the answers.
    """

    def __init__(self, link: Link, show: Callable[[str], None]) -> None:
        self._link = link
        self._show = show
        self._lock = threading.RLock()
        self._waiting: dict[str, events.Permission] = {}
        """The open questions by their notices' ids, oldest first."""
        self._last_answered_id: str | None = None

    def on_event(self, event: events.Event) -> None:
        """Queue a new question. When a tool call or the request ends, drop the questions that have been settled."""
        if isinstance(event, events.ToolResult | events.Done):
            self.drop_settled()
        elif isinstance(event, events.Permission):
            with self._lock:
                self._waiting[event.notice] = event
                is_first = len(self._waiting) == 1
            if is_first:
                self._show_oldest()

    def try_answer(self, line: str) -> bool:
        """If a typed line answers the question that is shown, send the answer. Return whether it did."""
        with self._lock:
            notice_id = next(iter(self._waiting), None)
            decision = parse_answer(notice_id, line) if notice_id else None
            if not decision:
                return False
            self._last_answered_id = notice_id
        try:
            flow.run(self._link.call(decision, outwait_stop=False))
        except RoostError as error:
            self._show(f"roost: {error.message}")
        self.drop_settled()
        return True

    def drop_settled(self) -> None:
        """Drop the questions that were answered, here or elsewhere, or that timed out, and show the next one."""
        with self._lock:
            queued_ids = list(self._waiting)
        if not queued_ids:
            return
        open_ids = {notice["id"] for notice in flow.run(self._link.call(rpc.notices.list(), outwait_stop=False))}
        with self._lock:
            shown_id = next(iter(self._waiting), None)
            # A question that was queued during the call above stays, since the list may be older than it.
            for notice_id in queued_ids:
                if notice_id not in open_ids:
                    self._waiting.pop(notice_id, None)
            is_shown_settled = shown_id not in self._waiting
        if is_shown_settled:
            if shown_id and shown_id != self._last_answered_id:
                self._show(settled_line(shown_id))
            self._show_oldest()

    def _show_oldest(self) -> None:
        with self._lock:
            oldest = next(iter(self._waiting.values()), None)
        if oldest:
            prompt = approval_prompt(oldest.notice, can_be_kept=bool(oldest.action))
            self._show(f"{output.indented(oldest.text)}\n{prompt}")
