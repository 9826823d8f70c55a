"""What a `find` command line selects, and which commands it runs."""

import itertools
from typing import NamedTuple

from .steps import UNKNOWN

_RUNS = ("-exec", "-ok")
_RUNS_IN_FOLDER = ("-execdir", "-okdir")
_ACTIONS = ("-delete", "-print", "-print0", "-printf", *_RUNS, *_RUNS_IN_FOLDER)


class Run(NamedTuple):
    argv: tuple[str, ...]
    in_each_folder: bool


class Find(NamedTuple):
    starts: list[str]
    expression: list[str]
    """Its tests and actions, without the words of the commands that it runs."""
    runs: list[Run]

    @property
    def deletes(self) -> bool:
        return "-delete" in self.expression

    def patterns(self, *, with_contents: bool) -> list[str]:
        """The ends of the paths that it selects below a start, where `*` crosses folders.

        A test that is not understood is taken to hold.
        """
        pairs = list(itertools.pairwise(self.expression))
        if ("!", "(") in pairs or ("-not", "(") in pairs:
            return ["*"]
        groups = itertools.groupby(self.expression, ("-o", "-or", ",").__contains__)
        sides = [list(side) for is_operator, side in groups if not is_operator] or [[]]
        return [pattern for side in sides for pattern in _patterns(side, with_contents)]


def read(words: tuple[str, ...]) -> Find:
    rest = list(
        itertools.dropwhile(lambda word: word in ("-H", "-L", "-P", "-E", "-x", "--") or word[:2] == "-O", words)
    )
    starts = list(itertools.takewhile(lambda word: not word.startswith("-") and word not in ("(", "!"), rest))
    expression, runs, remaining = [], [], iter(rest[len(starts) :])
    for word in remaining:
        expression.append(word)
        if word in (*_RUNS, *_RUNS_IN_FOLDER):
            argv: list[str] = []
            for argument in remaining:
                if argument == ";" or (argument == "+" and argv[-1:] == ["{}"]):
                    break
                argv.append(argument)
            runs.append(Run(tuple(each.replace("{}", UNKNOWN) for each in argv), word in _RUNS_IN_FOLDER))
    return Find(starts or ["."], expression, runs)


def _patterns(side: list[str], with_contents: bool) -> list[str]:
    """The patterns of one alternative. A test narrows only the actions that come after it."""
    first_action = next((place for place, word in enumerate(side) if word in _ACTIONS), len(side))
    tests = {
        word: after
        for before, word, after in zip(["", *side], side[:first_action], [*side[1:], ""], strict=False)
        if before not in ("!", "-not")
    }
    only_skips = "-prune" in tests and first_action == len(side) and ")" not in side[side.index("-prune") :]
    # `-delete` removes a folder only if it is empty.
    if only_skips or "-empty" in tests or (tests.get("-type") == "d" and not with_contents):
        return []
    if "-iname" in tests and "[" not in tests["-iname"]:
        tests["-name"] = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in tests["-iname"])
    if tests.get("-path", "").startswith("*/"):
        tests.setdefault("-name", tests["-path"][2:])
    name = tests.get("-name", "*").replace(UNKNOWN, "*")
    return ["*"] if "\\" in name or "[^" in name or "[:" in name else [name, *([f"{name}/*"] if with_contents else [])]
