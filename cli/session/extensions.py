"""The slash commands and status segments that extensions add to the session."""

import contextlib
import threading
from typing import Any, NamedTuple, TypeVar

from ...peers import flow, rpc
from ...peers.extensions import Invocation, loading
from ...peers.extensions.api import Additions, Segment
from ...peers.link import Link
from ...peers.protocol import RoostError
from .. import output
from ..root import COMMAND_NAMES
from ..shell import INTERRUPTED
from . import slash

T = TypeVar("T")


def built_in_names() -> set[str]:
    """Return the names that an extension's command may not take."""
    return {*COMMAND_NAMES, *slash.ALIASES, *slash.OWN_COMMANDS, "exit"}


class _Loaded(NamedTuple):
    folder: str
    additions: Additions


class SessionExtensions:
    """Loads extensions' code into the session. Each use first asks the daemon which extensions are in force."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._by_digest: dict[str, _Loaded] = {}

    def command_help(self) -> dict[str, str]:
        """Return the help of each added command, by the command's name."""
        return {name: help for each in self._in_force() for name, (_, help) in each.additions.commands.items()}

    def segments(self) -> list[Segment]:
        return [segment for each in self._in_force() for segment in each.additions.segments]

    def run(self, line: str, peer: str) -> int | None:
        """Run an extension's command, or print its help, and return the exit status. Return None for any other line."""
        name, text = slash.split_first_word(line[1:])
        if line.startswith("/help ") and (help := self.command_help().get(text)) is not None:
            output.say(help)
            return 0
        if not line.startswith("/") or name in built_in_names():
            return None
        for extension in self._in_force():
            if name in extension.additions.commands:
                return self._invoke(
                    extension, name, Invocation(text, peer, self._link.hello["path"], self._call_by_name)
                )
        return None

    def _invoke(self, extension: _Loaded, name: str, invocation: Invocation) -> int:
        """Call an extension's command, print what it returns or why it failed, and return an exit status."""
        command, _ = extension.additions.commands[name]
        try:
            if result := command(invocation):
                output.say(str(result))
        except KeyboardInterrupt:
            return INTERRUPTED
        except loading.FAULTS as error:
            output.note(f"roost: /{name} failed: {loading.in_words(error, extension.folder)}")
            return 1
        return 0

    def _call(self, call: rpc.Call[T]) -> T:
        return flow.run(self._link.call(call, outwait_stop=False))

    def _call_by_name(self, method: str, /, **params: Any) -> Any:
        """Send a call for an extension, which names the method in a string."""
        return self._call(rpc.Call(method, params))

    def _in_force(self) -> list[_Loaded]:
        """Return the extensions that are in force, loading any that are new. Without a daemon there are none."""
        with self._lock:
            try:
                runtimes = self._call(rpc.extensions.runtimes(loaded=list(self._by_digest)))
            except RoostError:
                return []
            in_force = {}
            for code in runtimes:
                if loaded := self._by_digest.get(code["digest"]) or self._load(code):
                    in_force[code["digest"]] = loaded
            self._by_digest = in_force
            return list(in_force.values())

    def _load(self, code: rpc.RuntimeCode) -> _Loaded | None:
        """Run an extension's code. If that fails, tell the person and the daemon, and return None."""
        try:
            return _Loaded(code["path"], loading.load(code, built_in_names()))
        except loading.Failed as error:
            output.note(f"roost: The extension {code['id']} is left out. {error}")
            failed = rpc.extensions.failed(
                id=code["id"], scope=code["scope"], digest=code["digest"], problem=str(error)
            )
            with contextlib.suppress(RoostError):
                self._call(failed)
            return None
