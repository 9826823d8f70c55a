"""How a git command line is put together, as gitcli(7) describes it."""

import os
from typing import NamedTuple

from .steps import UNKNOWN, Step

ONLY_READ = """blame cat-file describe diff grep log ls-files ls-remote ls-tree merge-base rev-list rev-parse shortlog
show show-ref status version""".split()  # noqa: SIM905
_GLOBAL_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")


class GitCall(NamedTuple):
    command: str
    arguments: tuple[str, ...]
    directory: str
    aliases: dict[str, str]
    """Those that `-c` defines."""


def split_git(step: Step) -> GitCall:
    directory, work_tree, aliases = step.directory, step.env.get("GIT_WORK_TREE"), {}
    words = list(step.argv[1:])
    while words and words[0].startswith("-"):
        name, equals, value = words.pop(0).partition("=")
        if name in _GLOBAL_VALUES and not equals and words:
            value = words.pop(0)
        if name == "-C" and UNKNOWN not in value:
            directory = os.path.join(directory, value)
        elif name == "--work-tree":
            work_tree = value
        elif name == "-c" and value.startswith("alias."):
            alias, _, meaning = value.removeprefix("alias.").partition("=")
            aliases[alias] = meaning
        elif name in ("--help", "--version", "-h", "-v"):
            words = []
    if work_tree and UNKNOWN not in work_tree:
        directory = os.path.join(directory, work_tree)
    return GitCall(words[0] if words else "", tuple(words[1:]), directory, aliases)


class Arguments:
    """Options, with bundles such as `-fdx` taken apart, and what is left. Most Unix commands read so too."""

    def __init__(self, words: tuple[str, ...], takes_value: str = "") -> None:
        self._values: dict[str, str] = {}
        self._given: list[str] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] | None = None
        valued, rest = takes_value.split(), iter(words)
        for word in rest:
            if word == "--":
                self.after_dashes = list(rest)
            elif word.startswith("--"):
                name, _, value = word.partition("=")
                self._given.append(name)
                self._values[name] = next(rest, "") if word in valued else value
            elif word.startswith("-") and word != "-":
                for place, letter in enumerate(word[1:], 2):
                    self._given.append(f"-{letter}")
                    if f"-{letter}" in valued:
                        self._values[f"-{letter}"] = word[place:] or next(rest, "")
                        break
            else:
                self.operands.append(word)

    def has(self, *names: str) -> bool:
        return self.times(*names) > 0

    def times(self, *names: str) -> int:
        """A long option may be cut short."""
        return sum(
            given == name or (len(given) > 3 and name.startswith(given)) for given in self._given for name in names
        )

    def value(self, *names: str) -> str | None:
        return next((self._values[name] for name in names if name in self._values), None)

    @property
    def paths(self) -> list[str]:
        return self.operands + (self.after_dashes or [])
