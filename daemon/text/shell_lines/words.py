"""From a word of the syntax tree to the arguments that it becomes."""

import codecs
import fnmatch
import glob
import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import bracex

from .parser import Node
from .steps import MAX_PATH_CHARACTERS, UNKNOWN, Allowance

MAX_EXPANSIONS = 10_000
PLAIN_PARAMETER = {"Type", "Pos", "End", "Short", "Dollar", "Rbrace", "Param"}


class Piece(NamedTuple):
    text: str
    quoted: bool
    splits: bool = False


class Words:
    def __init__(
        self, variables: dict[str, str], directory: str, substitute: Callable[[Node], str], allowance: Allowance
    ) -> None:
        """`substitute` gives the text of any other expansion, having read the commands inside it."""
        self._variables = variables
        self._directory = directory
        self._substitute = substitute
        self._allowance = allowance

    def text(self, word: Node | None) -> str:
        """As in an assignment or a here-document: one string."""
        return "".join(piece.text for piece in self._pieces(word or {}, quoted=False))

    def fields(self, word: Node) -> list[str]:
        """As in a command: split, with braces and patterns expanded."""
        match word.get("Parts"):
            case [{"Param": {"Value": "@"}} as part] | [{"Parts": [{"Param": {"Value": "@"}} as part]}]:
                if "#" in self._variables and part.keys() <= PLAIN_PARAMETER:
                    places = range(1, int(self._variables["#"]) + 1)
                    return [self._counted(self._variables.get(str(place), UNKNOWN)) for place in places]
        fields: list[list[Piece]] = [[]]
        for piece in self._pieces(word, quoted=False):
            first, *rest = re.split(r"\s+", piece.text) if piece.splits else [piece.text]
            self._allowance.spend(len(rest))
            fields[-1].append(piece._replace(text=first))
            fields += [[piece._replace(text=text)] for text in rest]
        kept = [field for field in fields if any(piece.text or piece.quoted for piece in field)]
        return [argument for field in kept for argument in self._expand(field)]

    def _counted(self, text: str) -> str:
        self._allowance.spend(1, len(text))
        return text

    def _pieces(self, word: Node, *, quoted: bool) -> Iterator[Piece]:
        for place, part in enumerate(word.get("Parts") or ()):
            kind, value = part["Type"], self._counted(part.get("Value", ""))
            if kind == "Lit" and quoted:
                yield Piece(re.sub(r'\\([$`"\\])', r"\1", value.replace("\\\n", "")), True)
            elif kind == "Lit":
                if place == 0 and re.match(r"~(/|$)", value):
                    yield Piece(os.path.expanduser("~"), True)
                    value = value[1:]
                for escaped, plain in re.findall(r"\\(.)|([^\\]+)", value.replace("\\\n", ""), re.DOTALL):
                    yield Piece(escaped or plain, bool(escaped))
            elif kind == "SglQuoted":
                yield Piece(unescape(value) if part.get("Dollar") else value, True)
            elif kind == "DblQuoted":
                yield Piece("", True)
                yield from self._pieces(part, quoted=True)
            else:
                yield Piece(self._counted(self._expansion(part)), quoted, splits=not quoted)

    def _expansion(self, part: Node) -> str:
        if part["Type"] == "ParamExp" and part.keys() <= PLAIN_PARAMETER:
            name, usual = part.get("Param", {}).get("Value"), {"PWD": self._directory, "HOME": os.path.expanduser("~")}
            return self._variables.get(name, usual.get(name, UNKNOWN))
        return self._substitute(part)

    def _expand(self, field: list[Piece]) -> list[str]:
        text, bare = "".join(piece.text for piece in field), "".join(p.text for p in field if not p.quoted)
        if UNKNOWN in text or not re.search(r"[*?\[{]", bare):
            return [text]
        if len(text) > MAX_PATH_CHARACTERS:
            return [UNKNOWN]
        if "{" in bare:
            braced = "".join(
                re.sub(r"([\\{},])", r"\\\1", piece.text) if piece.quoted else piece.text for piece in field
            )
            try:
                choices = [self._counted(choice) for choice in bracex.iexpand(braced, limit=MAX_EXPANSIONS)]
            except (bracex.ExpansionLimitException, ValueError):
                self._allowance.spend(MAX_EXPANSIONS)
                return [UNKNOWN]
            return [path for choice in choices for path in self._matches(choice) or [choice]]
        pattern = "".join(glob.escape(piece.text) if piece.quoted else piece.text for piece in field)
        return self._matches(pattern) or [text]

    def _matches(self, pattern: str) -> list[str]:
        """Not `glob`, which could search a whole disk for a pattern that matches nothing."""
        if not glob.has_magic(pattern):
            return []
        found = [""]
        for name in pattern.split("/"):
            found = [self._counted(f"{folder}{each}/") for folder in found for each in self._names(folder, name)]
        paths = (path[:-1] for path in found if os.path.lexists(os.path.join(self._directory, path[:-1])))
        return sorted(itertools.islice(paths, MAX_EXPANSIONS))

    def _names(self, folder: str, pattern: str) -> list[str]:
        if not glob.has_magic(pattern):
            return [pattern]
        with suppress(OSError), os.scandir(os.path.join(self._directory, folder)) as entries:
            self._allowance.spend(len(pattern))  # For compiling it.
            names = (self._counted(entry.name) for entry in entries)
            return fnmatch.filter((name for name in names if name[0] != "." or pattern[0] == "."), pattern)
        return []


def unescape(text: str) -> str:
    """The inside of `$'...'`."""
    escape = r"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[\\'\"abfnrtv])"
    return re.sub(escape, lambda match: codecs.decode(match[0], "unicode_escape"), text)
