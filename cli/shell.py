"""What every command is given: its way to the daemon, and whether to answer in JSON."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ..peers import flow
from ..peers.link import Link, call_once, dial, greeting, request
from ..peers.protocol import VERSION, Call, RoostError
from ..peers.protocol.home import Home
from . import output

if TYPE_CHECKING:
    from .session.conversation import Talk

T = TypeVar("T")
TIMED_OUT = 124
INTERRUPTED = 130
_PEEK_SECONDS = 2.0


def telling_of_stop(home: Home, tell: Callable[[], None]) -> Callable[[flow.Step], Any]:
    """A stand-in for `flow.perform`, which calls `tell` each time it begins to wait for a stopped daemon."""
    has_told = False

    def perform(step: flow.Step) -> Any:
        nonlocal has_told
        if isinstance(step, flow.Pause) and step.or_readable is None:
            is_stopped = os.path.exists(home.stop_marker)
            if is_stopped and not has_told:
                tell()
            has_told = is_stopped
        return flow.perform(step)

    return perform


def note_stop() -> None:
    output.note("roost: The daemon was stopped, so this waits. `roost daemon start` lets it go on.")


@contextlib.contextmanager
def advising(code: str, advice: str) -> Iterator[None]:
    """Add the way on to a refusal. The daemon's words are for every client, so they name no command's options."""
    try:
        yield
    except RoostError as error:
        raise RoostError(code, f"{error.message} {advice}") if error.code == code else error from None


class Shell:
    def __init__(self, session: Link | None = None, warned: set[str] | None = None) -> None:
        """A slash command gets its session's link, and the warnings that the session has shown."""
        self.session = session
        self.talk: Talk | None = None
        """The session's conversation with the agent."""
        self.on_answer: Callable[[list[str]], None] = lambda ids: None
        """Tells the session of notices that the person is answering."""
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

    @overload
    def call(self, call: Call[T], /) -> T: ...
    @overload
    def call(self, call: str, /, **params: Any) -> Any: ...
    def call(self, call: Call[Any] | str, /, **params: Any) -> Any:
        return self.run(self.link.call(Call(call, params) if isinstance(call, str) else call))

    @overload
    def peek(self, call: Call[T], /) -> T | None: ...
    @overload
    def peek(self, call: str, /, **params: Any) -> Any: ...
    def peek(self, call: Call[Any] | str, /, **params: Any) -> Any:
        """Ask only a daemon that is running, once and briefly. None if there is none, or it does not answer."""
        if not (connection := dial(self.home)):
            return None
        with connection:
            connection.settimeout(_PEEK_SECONDS)
            try:
                flow.run(request(connection, "hello", {"version": VERSION, **self.link.hello}))
                return flow.run(call_once(connection, Call(call, params) if isinstance(call, str) else call))
            except OSError:
                return None

    def run(self, steps: flow.Flow[T]) -> T:
        result = flow.run(steps, telling_of_stop(self.home, note_stop))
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

    def is_watched(self) -> bool:
        """Whether a person sees the output, and can press a key."""
        return not self.as_json and os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"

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
