"""What a `find` command line would remove."""

import itertools
import os
from typing import NamedTuple

from .steps import UNKNOWN

_OPERATORS = ("(", "!")
_RUNS = ("-exec", "-execdir")


class Removal(NamedTuple):
    starts: list[str]
    patterns: list[str]
    """For the end of a path below a start, where `*` crosses folders. Other tests are taken to hold."""


def removal(words: tuple[str, ...]) -> Removal | None:
    rest = list(itertools.dropwhile(lambda word: word in ("-H", "-L", "-P", "-E", "-x"), words))
    starts = list(itertools.takewhile(lambda word: not word.startswith("-") and word not in _OPERATORS, rest))
    expression = rest[len(starts) :]
    pairs = list(itertools.pairwise(expression))
    runs_rm = any(one in _RUNS and os.path.basename(other) in ("rm", "unlink", "shred") for one, other in pairs)
    if not (runs_rm or "-delete" in expression):
        return None
    if ("!", "(") in pairs or ("-not", "(") in pairs:
        return Removal(starts or ["."], ["*"])
    sides = (list(side) for is_or, side in itertools.groupby(expression, ("-o", "-or").__contains__) if not is_or)
    return Removal(starts or ["."], [pattern for side in sides for pattern in _patterns(side, runs_rm)])


def _patterns(side: list[str], takes_contents: bool) -> list[str]:
    """Of one alternative. `-delete` removes a folder only if it is empty."""
    tests = {
        word: after
        for before, word, after in zip(["", *side], side, [*side[1:], ""], strict=False)
        if before not in ("!", "-not")
    }
    only_skips = "-prune" in tests and tests.keys().isdisjoint(("-delete", *_RUNS, ")"))
    if only_skips or "-empty" in tests or (tests.get("-type") == "d" and not takes_contents):
        return []
    if "-iname" in tests and "[" not in tests["-iname"]:
        tests["-name"] = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in tests["-iname"])
    if tests.get("-path", "").startswith("*/"):
        tests.setdefault("-name", tests["-path"][2:])
    name = tests.get("-name", "*").replace(UNKNOWN, "*")
    return ["*"] if "\\" in name or "[^" in name or "[:" in name else [name, *[f"{name}/*"] * takes_contents]
