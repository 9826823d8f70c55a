"""Showing requests for approval while a command follows a team or workers, and reading the person's answers."""

import contextlib
import sys
from collections.abc import Callable, Iterator

import trio

from ..peers import async_flow, rpc
from ..peers.link import Link
from ..peers.protocol import RoostError
from . import output
from .alerts import alert
from .commands.notices import approval_prompt, describe_notice, parse_answer
from .notice_watcher import NoticeWatcher, settled_line
from .shell import Shell
from .terminal_input import has_terminal, in_background, read_line


@contextlib.contextmanager
def prompting(shell: Shell) -> Iterator[None]:
    """While the block runs, have a background thread show requests for approval and read the answers."""
    link = Link(shell.home, shell.link.hello, may_undo_stop=False)
    prompter = _Prompter(link, shell.on_answer, in_session=shell.in_session)
    try:
        with contextlib.closing(link), in_background(lambda stop_fd: trio.run(prompter.run, stop_fd)):
            yield
    finally:
        output.AWAITING_ANSWER.clear()


class _Prompter:
    """Prints the notices that ask for approval. At a terminal, it also prompts for an answer to one at a time."""

    def __init__(self, link: Link, on_answer: Callable[[list[str]], None], *, in_session: bool) -> None:
        self._link = link
        self._on_answer = on_answer
        self._can_prompt = has_terminal()
        self._prints_notices = not (in_session and self._can_prompt)
        """A session at a terminal prints notices itself."""
        self._prompted_id: str | None = None
        """The notice that a typed answer applies to."""
        self._answered_ids: set[str] = set()

    async def run(self, stop_fd: int) -> None:
        """Show notices and read answers until `stop_fd` becomes readable."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._show_notices)
            if self._can_prompt:
                nursery.start_soon(self._read_answers)
            await trio.lowlevel.wait_readable(stop_fd)
            nursery.cancel_scope.cancel()

    async def _show_notices(self) -> None:
        """Print each new request for approval, and say when one was settled somewhere else."""
        watcher = NoticeWatcher(self._link, [])
        with contextlib.suppress(RoostError):  # The command that follows the work gets the same error, and reports it.
            while True:
                new_notices, settled_ids = await async_flow.run(watcher.next_changes())
                questions = [notice for notice in new_notices if notice["asks"]]
                if self._prints_notices:
                    settled = [settled_line(id) for id in settled_ids if id not in self._answered_ids]
                    for line in [*settled, *map(describe_notice, questions)]:
                        output.note(line)
                await self._prompt_for_next()
                if questions and self._prints_notices and self._can_prompt:
                    newest = questions[-1]
                    await async_flow.run(alert(self._link, newest["id"], newest["text"]))

    async def _prompt_for_next(self) -> None:
        """Prompt for the newest open question, unless the one that was last prompted for is still open."""
        notices = await async_flow.call(self._link, rpc.notices.list()) if self._can_prompt else []
        questions = [notice for notice in notices if notice["asks"]]
        if any(notice["id"] == self._prompted_id for notice in questions):
            return
        if not questions:
            self._prompted_id = None
            output.AWAITING_ANSWER.clear()
            return
        newest = questions[-1]
        self._prompted_id = newest["id"]
        output.AWAITING_ANSWER.set()
        output.note(approval_prompt(newest["id"], can_be_kept=bool(newest["action"])))

    async def _read_answers(self) -> None:
        """Send each typed answer to the daemon, until stdin ends. Any other line is ignored."""
        while True:
            await trio.lowlevel.wait_readable(sys.stdin)
            line = read_line()
            if not line:
                return
            notice_id = self._prompted_id
            if notice_id and (decision := parse_answer(notice_id, line)):
                self._prompted_id = None
                self._answered_ids.add(notice_id)
                self._on_answer([notice_id])
                try:
                    await async_flow.call(self._link, decision)
                except RoostError as error:
                    output.note(f"roost: {error.message}")
                with contextlib.suppress(RoostError):
                    await self._prompt_for_next()
