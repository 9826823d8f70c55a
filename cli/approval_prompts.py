"""Showing what followed work asks of the person, and at a terminal taking the answer."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import trio

from ..peers import async_flow
from ..peers.link import Link
from ..peers.protocol import RoostError
from . import output
from .alerts import alert
from .commands.notices import describe_notice, question, read_answer
from .notice_watcher import NoticeNews, settled_line
from .permission_questions import has_terminal
from .shell import Shell
from .terminal_input import in_background, read_line


@contextlib.contextmanager
def attending(shell: Shell) -> Iterator[None]:
    link = Link(shell.home, shell.link.hello, may_undo_stop=False)
    attendant = _Attendant(link, shell.on_answer, in_session=bool(shell.session))
    try:
        with contextlib.closing(link), in_background(lambda stopped: trio.run(attendant.serve, stopped)):
            yield
    finally:
        output.ASKING.clear()


class _Attendant:
    def __init__(self, link: Link, on_answer: Callable[[list[str]], None], *, in_session: bool) -> None:
        self._link = link
        self._on_answer = on_answer
        self._is_asking = has_terminal()
        self._is_showing = not (in_session and self._is_asking)
        """A session at a terminal shows notices itself."""
        self._question: str | None = None
        """The one notice that a typed answer is for."""
        self._answered: set[str] = set()

    async def serve(self, stopped: int) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._show)
            if self._is_asking:
                nursery.start_soon(self._read_answers)
            await trio.lowlevel.wait_readable(stopped)
            nursery.cancel_scope.cancel()

    async def _show(self) -> None:
        news = NoticeNews(self._link, [])
        with contextlib.suppress(RoostError):  # Following the work meets the same fault, and reports it.
            while True:
                new, settled = await async_flow.run(news.next())
                asking = [notice for notice in new if notice["asks"]]
                if self._is_showing:
                    gone = [settled_line(id) for id in settled if id not in self._answered]
                    for line in [*gone, *map(describe_notice, asking)]:
                        output.note(line)
                await self._ask_next()
                if asking and self._is_showing and self._is_asking:
                    await async_flow.run(alert(self._link, asking[-1]))

    async def _ask_next(self) -> None:
        found = await self._call("notices.list") if self._is_asking else []
        waiting = {each["id"]: each for each in found if each["asks"]}
        if self._question not in waiting:
            self._question = next(reversed(waiting), None)
            if self._question:
                output.ASKING.set()
                output.note(question(waiting[self._question]))
            else:
                output.ASKING.clear()

    async def _read_answers(self) -> None:
        while True:
            await trio.lowlevel.wait_readable(sys.stdin)
            if not (line := read_line()):
                return
            if self._question and (answer := read_answer(line)):
                id, self._question = self._question, None
                self._answered.add(id)
                self._on_answer([id])
                try:
                    await self._call("notices.decide", id=id, **answer)
                except RoostError as error:
                    output.note(f"roost: {error.message}")
                with contextlib.suppress(RoostError):
                    await self._ask_next()

    async def _call(self, method: str, **params: Any) -> Any:
        return await async_flow.run(self._link.call(method, params))
