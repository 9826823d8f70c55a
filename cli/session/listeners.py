"""The threads that show messages, notices and the status as they change."""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any

from ...peers import flow
from ...peers.link import Link, new_key
from ...peers.protocol import RoostError
from ..alerts import alert
from ..change_waiter import Changes
from ..commands.messages import describe_message
from ..commands.notices import describe_notice
from ..notice_watcher import Notice, NoticeNews, settled_line
from ..shell import telling_of_stop
from . import status_line as status
from .conversation import LiveTalk
from .extensions import Extended
from .screen import Screen

_RETRY_SECONDS = 1.0
_MESSAGES_AT_ONCE = 100


class Listeners:
    def __init__(self, link: Link, screen: Screen, talk: LiveTalk, notices: list[Notice], extended: Extended) -> None:
        self.shown: list[str] = []
        """Messages that are on the screen, and may not be acknowledged yet."""
        self.session_ended = False
        self._link = link
        self._screen = screen
        self._talk = talk
        self._extended = extended
        self._reader = new_key()
        self._news = NoticeNews(link, notices)
        self._questions = {notice["id"] for notice in notices}
        """The notices that are on the screen, and that were not answered here."""
        self._changes = Changes(link)
        for step in (self._show_messages, self._show_notices, self._show_status):
            threading.Thread(target=self._repeat, args=[step], daemon=True).start()

    def answering(self, words: list[str]) -> None:
        """The person needs no telling that what they answer themselves is settled."""
        self._questions.difference_update(words)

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
        notices, settled = flow.run(self._news.next())
        if others := [notice for notice in notices if not self._talk.puts(notice)]:
            self._screen.show("\n".join(map(describe_notice, others)))
            self._questions.update(notice["id"] for notice in others)
        if gone := [id for id in settled if id in self._questions]:
            self._screen.show("\n".join(map(settled_line, gone)))
        if settled:
            self._talk.drop_settled()
        if notices:
            flow.run(alert(self._link, notices[-1]))

    def _show_status(self) -> None:
        stopped = functools.partial(self._screen.set_status, "The daemon is stopped. Any command starts it.")
        perform = telling_of_stop(self._link.home, stopped)
        flow.run(self._changes.wait(), perform)
        self._screen.set_status(flow.run(status.line(self._link, self._extended.segments()), perform))
