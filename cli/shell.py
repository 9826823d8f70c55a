"""What every command is given: its way to the daemon, and whether to answer in JSON."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..peers import flow
from ..peers.link import Link, greeting
from ..peers.protocol.home import Home
from . import output

if TYPE_CHECKING:
    from .session.talk import Talk

TIMED_OUT = 124
INTERRUPTED = 130


class Shell:
    def __init__(self, session: Link | None = None, warned: set[str] | None = None) -> None:
        """A slash command gets its session's link, and the warnings that the session has shown."""
        self.session = session
        self.talk: Talk | None = None
        """The session's conversation with the agent."""
        self.name: str | None = None
        self.path: str | None = None
        self.profile: str | None = None
        self.settings: list[str] = []
        self.as_json = False
        self.failure_status = 1
        self.home = Home()
        self.warned = set() if warned is None else warned
        self._link: Link | None = None

    def greeting(self) -> dict[str, Any]:
        return greeting(self.path, self.profile, self.settings)

    @property
    def link(self) -> Link:
        # A slash command has a link of its own, so that like any new command it starts a stopped daemon.
        if self._link is None:
            name = self.name or os.environ.get("ROOST_AS") or None
            self._link = Link(self.home, self.session.hello if self.session else {**self.greeting(), "name": name})
        return self._link

    def call(self, method: str, /, **params: Any) -> Any:
        return self.run(self.link.call(method, params))

    def run(self, steps: flow.Flow[Any]) -> Any:
        result = flow.run(steps)
        self.warn(self.link.welcome.get("warnings", []))
        return result

    def warn(self, warnings: list[str]) -> None:
        for warning in warnings:
            if warning not in self.warned:
                self.warned.add(warning)
                output.note(f"roost: {warning}")

    def report(self, result: Any, describe: Callable[[Any], str]) -> None:
        if self.as_json:
            output.document(result)
        elif text := describe(result):
            output.say(text)

    def spell(self, command: str) -> str:
        """A command as it is typed where the person is."""
        return f"/{command}" if self.session else f"roost {command}"

    def afresh(self) -> "Shell":
        """Greet the daemon again at the next call, starting it if it was stopped."""
        self.close()
        self._link = None
        return self

    def close(self) -> None:
        if self._link:
            self._link.close()
