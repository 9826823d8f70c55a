"""The session's conversation with Roost's own agent. Only what the person types is ever sent to it as their word."""

import contextlib
import functools
import threading
from typing import TYPE_CHECKING, Any

from ...peers import flow
from ...peers.agent import events, requests
from ...peers.link import Link
from ...peers.protocol import RoostError
from ..commands.ask import exit_status, follow
from ..narration import Narrator
from ..permission_questions import Questions
from ..shell import Shell

if TYPE_CHECKING:
    from .screen import Screen


class Talk:
    """For a script, where each request runs to its end before the next line, and nobody can be asked."""

    attended = False

    def __init__(self, link: Link) -> None:
        self._link = link
        self._id: str | None = None
        self._terms: dict[str, Any] = {}
        self.aside_run: str | None = None
        """The request of an `/ask` that is running, which puts its own questions."""

    def open(self, resume: str | None = None, **terms: Any) -> dict[str, Any]:
        """Leave the present conversation for a new or a stored one."""
        start = functools.partial(requests.start, self._link, resume=resume, attended=self.attended, **terms)
        try:
            opened = flow.run(start())
        except RoostError as error:
            if error.code != "NAME_IN_USE" or not self._id:
                raise
            self.close()  # It may be this very one, resumed on other terms.
            opened = flow.run(start())
        if opened["id"] != self._id:
            self.close()
        self._id, self._terms = opened["id"], terms
        return opened

    def close(self) -> None:
        if self._id:
            with contextlib.suppress(RoostError):  # It ends with this process anyway.
                flow.run(requests.close(self._link, self._id))

    def say(self, text: str) -> int:
        id, sent = self._send(text)
        with contextlib.closing(Shell(self._link, set(self._link.welcome["warnings"]))) as shell:
            return exit_status(follow(shell, id, sent["run"]))

    def _send(self, text: str) -> tuple[str, dict[str, Any]]:
        # Like any new command, it starts a stopped daemon.
        with contextlib.closing(Link(self._link.home, self._link.hello)) as fresh:
            flow.run(fresh.connect())
        id = self._id or self.open()["id"]
        try:
            return id, flow.run(requests.send(self._link, id, text))
        except RoostError as error:
            if error.code != "INVALID_STATE":
                raise
        self.open(id, **self._terms)
        return id, flow.run(requests.send(self._link, id, text))


class LiveTalk(Talk):
    """At a terminal, where a request is shown above the prompt, which stays free."""

    attended = True

    def __init__(self, link: Link, screen: "Screen") -> None:
        super().__init__(link)
        self._screen = screen
        self._questions = Questions(link, screen.show)
        self._run: str | None = None
        self._following: threading.Thread | None = None
        self._is_working = False
        self._beginning = threading.Lock()

    def open(self, resume: str | None = None, **terms: Any) -> dict[str, Any]:
        opened = super().open(resume, **terms)
        threading.Thread(target=self._wake_on_mail, args=[opened["id"]], daemon=True).start()
        return opened

    def _wake_on_mail(self, id: str) -> None:
        with contextlib.suppress(RoostError):  # The conversation is closed.
            while run := flow.run(requests.wake(self._link, id)):
                self._screen.show("  The agent has mail.")
                self._begin_following(run)

    def _begin_following(self, run: str) -> None:
        with self._beginning:
            if run != self._run:
                self._run, self._is_working = run, True
                self._following = threading.Thread(target=self._follow, args=[run, self._following], daemon=True)
                self._following.start()

    def say(self, text: str) -> int:
        if self._questions.answer(text):
            return 0
        _, sent = self._send(text)
        if sent["steered"]:
            self._screen.show("  The agent reads that at its next step. Ctrl-C interrupts it.")
        self._begin_following(sent["run"])
        return 0

    def interrupt(self) -> None:
        if self._id and self._is_working:
            with contextlib.suppress(RoostError):  # With no daemon, there is nothing to stop it through.
                flow.run(self._link.call("conversations.abort", {"id": self._id}, outwait_stop=False))

    def drop_settled(self) -> None:
        self._questions.refresh()

    def puts(self, notice: dict[str, Any]) -> bool:
        """Whether it is a question of a running request's, which is put in its place among the agent's words."""
        runs = filter(None, [self._run if self._is_working else None, self.aside_run] if notice["asks"] else [])
        found = (event for run in runs for event in flow.run(requests.Follower(self._link, run).next_events(wait=0)))
        return any(isinstance(event, events.Permission) and event.notice == notice["id"] for event in found)

    def _follow(self, run: str, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        page, follower = _AbovePrompt(self._screen), requests.Follower(self._link, run)
        narrator = Narrator(page)
        self._screen.set_working(True)
        try:
            while not follower.result:
                for event in flow.run(follower.next_events()):
                    narrator.tell(event)
                    self._questions.hear(event)
        except RoostError as error:
            if error.code != "SESSION_ENDED":
                page.aside(f"roost: {error.message}")
        finally:
            self._is_working = self._run != run
            self._screen.set_working(False)


class _AbovePrompt:
    def __init__(self, screen: "Screen") -> None:
        self._screen = screen
        self._unfinished = ""

    def text(self, piece: str) -> None:
        whole, newline, self._unfinished = (self._unfinished + piece).rpartition("\n")
        self._screen.preview(self._unfinished)
        if newline:
            self._screen.show(whole.removesuffix("\r"))

    def end_line(self) -> None:
        if self._unfinished:
            self.text("\n")

    def aside(self, line: str) -> None:
        self.end_line()
        self._screen.show(line)
