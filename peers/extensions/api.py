"""What an extension's Python code can add to Roost. Settings are only collected here: the daemon checks them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from .. import rpc
from ..protocol import Json

T = TypeVar("T")
API_VERSION = 1


class Invocation(NamedTuple):
    """What an extension's slash command is given when the person types it."""

    text: str
    """What follows the command, as typed."""
    peer: str
    directory: str
    call: Callable[..., Any]
    """`call(METHOD, **params)` sends a request of the protocol, as the session's peer."""


Command = Callable[[Invocation], str | None]
Segment = Callable[[rpc.Overview], str | None]
"""A part of the status line. It gets the result of `overview.get`, and returns a few words or None.

It is called off the prompt's thread after each change in the project. One that raises shows nothing.
"""


@dataclass
class Additions:
    """All that one extension has added through the `Api`."""

    commands: dict[str, tuple[Command, str]] = field(default_factory=dict)
    """Each slash command's function and help text, by name."""
    segments: list[Segment] = field(default_factory=list)
    settings: dict[str, Json] = field(default_factory=dict)


def _add(known: dict[str, T], name: str, value: T) -> None:
    """Add an entry, or raise ValueError if its name is invalid or taken."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
        raise ValueError(f"{name!r} should be a lower-case letter, then letters, digits, - or _")
    if name in known:
        raise ValueError(f"{name} is added twice")
    known[name] = value


class Api:
    """The object that an extension's `activate(api)` is given."""

    version = API_VERSION

    def __init__(self, root: str, additions: Additions) -> None:
        self.root = root
        """The folder where the package is installed."""
        self._additions = additions

    def command(self, name: str, run: Command, help: str = "") -> None:
        """Add the slash command `/NAME TEXT`, which calls `run` and prints what it returns."""
        _add(self._additions.commands, name, (run, str(help)))

    def segment(self, show: Segment) -> None:
        """Add a part to the status line. `show` gets the project's overview, and returns a few words or None."""
        self._additions.segments.append(show)

    def hook(self, name: str, /, **settings: object) -> None:
        """Add a lifecycle hook, with the keys of the setting `hooks.NAME`."""
        _add(self._section("hooks"), name, settings)

    def runner(self, name: str, /, **settings: object) -> None:
        """Add a runner, with the keys of the setting `runners.NAME`."""
        _add(self._section("runners"), name, settings)

    def provider(self, name: str, /, **settings: object) -> None:
        """Add a model provider, with the keys of the setting `providers.NAME`."""
        _add(self._section("providers"), name, settings)

    def allow(self, *rules: str) -> None:
        self._section("permissions").setdefault("allow", []).extend(rules)

    def deny(self, *rules: str) -> None:
        self._section("permissions").setdefault("deny", []).extend(rules)

    def _section(self, name: str) -> Json:
        return self._additions.settings.setdefault(name, {})
