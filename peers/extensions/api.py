"""What a runtime can add. Settings are only collected here: the daemon checks them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

API_VERSION = 1


class Invocation(NamedTuple):
    text: str
    """What follows the command, as typed."""
    peer: str
    directory: str
    call: Callable[..., Any]
    """`call(METHOD, **params)` is a request of the protocol, as the session's peer."""


Command = Callable[[Invocation], str | None]
Segment = Callable[[dict[str, Any]], str | None]
"""Gets the result of `overview.get`, and gives a few words or None.

It is called off the prompt's thread after each change in the project. One that raises shows nothing.
"""


@dataclass
class Additions:
    commands: dict[str, tuple[Command, str]] = field(default_factory=dict)
    """Each with its help."""
    segments: list[Segment] = field(default_factory=list)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)


def _add(known: dict[str, Any], name: str, value: Any) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
        raise ValueError(f"{name!r} should be a lower-case letter, then letters, digits, - or _")
    if name in known:
        raise ValueError(f"{name} is added twice")
    known[name] = value


class Api:
    version = API_VERSION

    def __init__(self, root: str, additions: Additions) -> None:
        self.root = root
        """The folder where the package is installed."""
        self._additions = additions

    def command(self, name: str, run: Command, help: str = "") -> None:
        """`/NAME TEXT` calls `run`, and prints what it returns."""
        _add(self._additions.commands, name, (run, str(help)))

    def segment(self, show: Segment) -> None:
        """`show` gets the project's overview, and gives a few words for the status line, or None."""
        self._additions.segments.append(show)

    def hook(self, name: str, /, **settings: Any) -> None:
        """With the keys of `hooks.NAME`."""
        _add(self._section("hooks"), name, settings)

    def runner(self, name: str, /, **settings: Any) -> None:
        """With the keys of `runners.NAME`."""
        _add(self._section("runners"), name, settings)

    def provider(self, name: str, /, **settings: Any) -> None:
        """With the keys of `providers.NAME`."""
        _add(self._section("providers"), name, settings)

    def allow(self, *rules: str) -> None:
        self._section("permissions").setdefault("allow", []).extend(rules)

    def deny(self, *rules: str) -> None:
        self._section("permissions").setdefault("deny", []).extend(rules)

    def _section(self, name: str) -> dict[str, Any]:
        return self._additions.settings.setdefault(name, {})
