"""Opening a session, and running its lines."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import click

from ...peers import flow
from ...peers.link import Link
from ...peers.protocol import RoostError
from ...peers.session import close_session, open_session
from .. import output
from ..commands.notices import describe_notice
from ..root import SHELL_ONLY, execute, roost
from ..shell import INTERRUPTED, Shell
from . import shell_escape as shell_line
from . import slash
from .conversation import LiveTalk, Talk
from .extensions import Extended

_OPENING_NOTICES = 10
_QUIT = ("/quit", "/exit", "quit", "exit")
_MAIN_COMMANDS = ("status", "peers", "goals", "team", "notices", "files", "resources", "usage", "settings")
_WAYS = (
    ("TEXT", "Ask Roost's own agent. More text steers it, and Ctrl-C stops it."),
    (":NAME TEXT", "Send a message, as /peers send and /message do."),
    ("!COMMAND", "Run a shell command."),
    ("/new, /resume", "Begin another conversation, or take up an old one."),
    ("/help COMMAND", "Its subcommands, options and examples."),
    ("/quit", "Leave, as Ctrl-D does."),
    ("Keys", "Tab completes, Up and Ctrl-R recall, Alt-Enter adds a line."),
)


class Session:
    def __init__(self, link: Link, name: str) -> None:
        self.link = link
        self.name = name
        self.talk = Talk(link)
        self.extended = Extended(link)
        self.notices: list[dict[str, Any]] = []
        """Those that it opened with."""
        self.on_answer: Callable[[list[str]], None] = lambda words: None
        self._warned = set(link.welcome["warnings"])

    def opening(self, peer: dict[str, Any]) -> str:
        lines = [f"You are {peer['name']} in {peer['project']} ({peer['workspace']})."]
        # A broken configuration hides the peers, and is among the notices.
        with contextlib.suppress(RoostError):
            others = [other for other in self._call("peers.list", all=True) if other["address"] != peer["name"]]
            online = ", ".join(other["address"] for other in others if other["online"])
            lines.append(f"Also here: {online}." if online else "Nobody else is here yet.")
            if waiting := [
                f"{other['address']} ({other['unread']})" for other in others if other["unread"] and not other["online"]
            ]:
                lines.append(f"Offline with unread mail: {', '.join(waiting[:8])}. `roost --as NAME` reads it.")
        self.notices = self._call("notices.list")
        older = {notice["id"] for notice in self.notices[:-_OPENING_NOTICES] if not notice["asks"]}
        lines += [describe_notice(notice) for notice in self.notices if notice["id"] not in older]
        if older:
            lines.append(f"/notices shows {len(older):,} older ones, and /notices ack --all puts them away.")
        elif self.notices:
            lines.append("/notices ack ID puts a notice away.")
        return "\n".join(lines)

    def run_line(self, line: str) -> int:
        if not line or (line.startswith("#") and "\n" not in line):
            return 0
        if line.startswith("!"):
            return shell_line.run(line[1:], self.link.hello["path"])
        if line in ("/", "/help"):
            output.say(_help(self.extended.help()))
            return 0
        if line.startswith("roost ") and "\n" not in line:
            line = f"/{line.removeprefix('roost ')}"  # as notices and errors spell it
        if not line.startswith(("/", ":")):
            return self._say(line)
        if (ended := self.extended.run(line, self.name)) is not None:
            return ended
        try:
            arguments = slash.arguments(f"/{line[6:]} --help" if line.startswith("/help ") else line)
        except click.UsageError as error:
            output.note(f"roost: {error.message}")
            return 2
        if arguments[:1] == ["notices"]:
            self.on_answer(arguments)
        shell = Shell(self.link, self._warned)
        shell.talk, shell.on_answer = self.talk, self.on_answer
        return execute(arguments, shell)

    def _say(self, text: str) -> int:
        try:
            return self.talk.say(text)
        except RoostError as error:
            output.note(f"roost: {error.message}")
            if error.code == "NO_PROVIDER":
                output.note("Plain text is for the agent. Commands start with /, as in /help; :NAME TEXT sends it.")
            return 1

    def refresh_name(self) -> None:
        """It may have been renamed."""
        with contextlib.suppress(RoostError):
            self.name = flow.run(self.link.call("peers.whoami", {}, outwait_stop=False))["name"]

    def _call(self, method: str, **params: Any) -> Any:
        return flow.run(self.link.call(method, params))


def _help(contributed: list[tuple[str, str]]) -> str:
    context = click.Context(roost)
    rows = []
    for name in _MAIN_COMMANDS:
        command = roost.get_command(context, name)
        assert command
        rows.append((f"/{name}", command.get_short_help_str(64)))
    others = [f"/{name}" for name in roost.list_commands(context) if name not in (*SHELL_ONLY, *_MAIN_COMMANDS)]
    return output.table([*rows, *contributed, ("Also", " ".join(others)), ("", ""), *_WAYS])


def run(shell: Shell) -> int:
    link, peer = flow.run(open_session(shell.home, shell.greeting(), "terminal", shell.name))
    session = Session(link, peer["name"])
    if sys.stdin.isatty():
        output.say(f"{session.opening(peer)}\n/help lists the commands.")
        return _converse(session)
    try:
        # A script's output is its commands' alone. It reads no mail that it did not ask for.
        output.note(session.opening(peer))
        return _run_script(session)
    finally:
        session.talk.close()
        flow.run(close_session(link, []))


def _run_script(session: Session) -> int:
    failed = False
    for number, raw in enumerate(sys.stdin.buffer):
        line = raw.decode("utf-8" if number else "utf-8-sig", "surrogateescape").strip()
        if line in _QUIT:
            break
        status = session.run_line(line)
        if status == INTERRUPTED:
            return status
        failed = failed or status != 0
    return int(failed)


def _converse(session: Session) -> int:
    from .completer import SessionCompleter
    from .history import PrivateHistory
    from .listeners import Listeners
    from .screen import Screen

    screen = Screen(PrivateHistory(session.link.home), SessionCompleter(session.link, session.extended.help))
    session.talk = talk = LiveTalk(session.link, screen)
    screen.on_interrupt = talk.interrupt
    listeners = Listeners(session.link, screen, talk, session.notices, session.extended)
    session.on_answer = listeners.answering
    try:
        with contextlib.suppress(EOFError):
            while not listeners.session_ended and (line := screen.read_line(session.name).strip()) not in _QUIT:
                try:
                    session.run_line(line)
                    session.refresh_name()
                except KeyboardInterrupt:
                    talk.interrupt()
        if listeners.session_ended:
            raise RoostError("SESSION_ENDED", f"The name {session.name} was released, so this session has ended.")
        return 0
    finally:
        talk.close()
        flow.run(close_session(session.link, listeners.shown))
