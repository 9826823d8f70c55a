"""Tab in the session. A slash command completes as the same words would in a shell."""

import re
from collections.abc import Callable, Iterator

import click
from click.shell_completion import CompletionItem, ShellComplete, split_arg_string
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from ...peers.link import Link
from .. import output
from ..root import SHELL_ONLY, roost
from ..shell import Shell
from . import slash


class SessionCompleter(Completer):
    def __init__(self, link: Link, contributed: Callable[[], list[tuple[str, str]]]) -> None:
        self._link, self._contributed = link, contributed

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        line = document.text_before_cursor
        mark = line[:1] if line.startswith(("/", ":", "!")) else ""
        typed = re.split(r"\s", line.removeprefix(mark))[-1]
        before = split_arg_string(line[len(mark) : len(line) - len(typed)])
        items = self._items(["message", *before] if mark == ":" else before, typed) if mark in ("/", ":") else []
        for item in items:
            if item.type == "plain":
                yield Completion(f"{item.value} ", -len(typed), item.value, item.help)
        kinds = {item.type for item in items}
        # Any text may mention a file.
        if kinds & {"file", "dir"} or (not items and typed and (before or mark in ("", "!"))):
            paths = PathCompleter(only_directories="dir" in kinds, expanduser=True)
            for path in paths.get_completions(Document(typed), complete_event):
                is_hidden = path.display_text.startswith(".") and not typed.rpartition("/")[2]
                if not is_hidden and output.harmless(path.text) == path.text:
                    yield Completion(path.text + "/" * path.display_text.endswith("/"), display=path.display)

    def _items(self, before: list[str], typed: str) -> list[CompletionItem]:
        words = before[1:] if before[:1] == ["help"] else before
        if words:
            words = [*slash.ALIASES.get(words[0], words[0]).split(), *words[1:]]
            if words[0] not in roost.list_commands(click.Context(roost)):
                return []
        items = ShellComplete(roost, {"obj": Shell(self._link)}, "roost", "").get_completions(words, typed)
        if words:
            return items
        own = {name: f"/{meant}" for name, meant in slash.ALIASES.items() if name != "goal"} | slash.OWN_COMMANDS
        own |= {name.removeprefix("/"): help for name, help in self._contributed()}
        return [
            *(item for item in items if item.value not in SHELL_ONLY and not item.value.startswith("-")),
            *(CompletionItem(name, help=help) for name, help in own.items() if name.startswith(typed)),
        ]
