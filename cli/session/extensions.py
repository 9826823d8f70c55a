"""The slash commands and status segments of extensions. Each use first asks the daemon which are in force."""

import contextlib
import threading
from typing import Any

import click

from ...peers import flow
from ...peers.extensions import Invocation, loading
from ...peers.extensions.api import Additions, Segment
from ...peers.link import Link
from ...peers.protocol import RoostError
from .. import output
from ..root import roost
from ..shell import INTERRUPTED
from . import slash


def built_in() -> set[str]:
    return {*roost.list_commands(click.Context(roost)), *slash.ALIASES, *slash.OWN_COMMANDS, "exit"}


class Extended:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._lock = threading.Lock()
        self._loaded: dict[str, tuple[str, Additions]] = {}
        """By digest, each with its folder."""

    def _call(self, method: str, /, **params: Any) -> Any:
        return flow.run(self._link.call(method, params, outwait_stop=False))

    def _in_force(self) -> list[tuple[str, Additions]]:
        with self._lock:
            try:
                wanted = self._call("extensions.runtimes", loaded=list(self._loaded))
            except RoostError:
                return []
            found = {code["digest"]: self._loaded.get(code["digest"]) or self._load(code) for code in wanted}
            self._loaded = {digest: each for digest, each in found.items() if each}
            return list(self._loaded.values())

    def _load(self, code: dict[str, Any]) -> tuple[str, Additions] | None:
        try:
            return code["path"], loading.load(code, built_in())
        except loading.Failed as error:
            output.note(f"roost: The extension {code['id']} is left out. {error}")
            with contextlib.suppress(RoostError):
                self._call(
                    "extensions.failed", **{key: code[key] for key in ("id", "scope", "digest")}, problem=str(error)
                )
            return None

    def help(self) -> list[tuple[str, str]]:
        return [(f"/{name}", help) for _, added in self._in_force() for name, (_, help) in added.commands.items()]

    def run(self, line: str, peer: str) -> int | None:
        """The exit status, or None if the line is no extension's command."""
        name, text, *_ = *line[1:].split(None, 1), "", ""
        if line.startswith("/help ") and (help := dict(self.help()).get(f"/{text}")) is not None:
            output.say(help)
            return 0
        if not line.startswith("/") or name in built_in():
            return None
        for root, added in self._in_force():
            if name in added.commands:
                try:
                    if said := added.commands[name][0](Invocation(text, peer, self._link.hello["path"], self._call)):
                        output.say(str(said))
                    return 0
                except KeyboardInterrupt:
                    return INTERRUPTED
                except loading.FAULTS as error:
                    output.note(f"roost: /{name} failed: {loading.in_words(error, root)}")
                    return 1
        return None

    def segments(self) -> list[Segment]:
        return [show for _, added in self._in_force() for show in added.segments]
