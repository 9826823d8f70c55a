"""The threads that show messages and notices as they arrive."""

import threading
import time
from collections.abc import Callable
from typing import Any

from ...peers import flow
from ...peers.link import Link, new_key
from ...peers.protocol import RoostError
from ..commands.messages import describe_message
from ..commands.notices import describe_notice
from .screen import Screen
from .talk import LiveTalk

_RETRY_SECONDS = 1.0
_MESSAGES_AT_ONCE = 100


class Listeners:
    def __init__(self, link: Link, screen: Screen, talk: LiveTalk, last_notice: str | None) -> None:
        self.shown: list[str] = []
        """Messages that are on the screen, and may not be acknowledged yet."""
        self.session_ended = False
        self._link = link
        self._screen = screen
        self._talk = talk
        self._reader = new_key()
        self._last_notice = last_notice
        for step in (self._show_messages, self._show_notices):
            threading.Thread(target=self._repeat, args=[step], daemon=True).start()

    def _repeat(self, step: Callable[[], None]) -> None:
        last_problem = None
        while True:
            try:
                step()
                last_problem = None
            except RoostError as error:
                if error.code == "SESSION_ENDED":
                    self.session_ended = True
                    self._screen.interrupt()
                    return
                if error.message != last_problem:
                    last_problem = error.message
                    self._screen.show(f"roost: {error.message}")
                time.sleep(_RETRY_SECONDS)

    def _wait(self, method: str, **params: Any) -> Any:
        return flow.run(self._link.call(method, {**params, "wait": None}))

    def _show_messages(self) -> None:
        page = self._wait("messages.inbox", reader=self._reader, ack=self.shown, limit=_MESSAGES_AT_ONCE)
        self._screen.show("\n".join(map(describe_message, page)))
        self.shown = [message["id"] for message in page]

    def _show_notices(self) -> None:
        notices = self._wait("notices.list", after=self._last_notice)
        if others := [notice for notice in notices if not self._talk.puts(notice)]:
            self._screen.show("\n".join(map(describe_notice, others)))
        self._last_notice = notices[-1]["id"]
