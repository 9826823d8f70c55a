"""`{{NAME}}` in a line that Roost fills in and runs: whether a value there could ever be taken for shell."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..documents import UnreadableDocument
from . import parser, reader, wrappers
from .parser import Node
from .steps import UNKNOWN, Unreadable
from .words import PLAIN_PARAMETER

PLACEHOLDER = re.compile(r"\{\{\s*([\w-]+)\s*\}\}")
MAX_FILLED_CHARACTERS = 256 * 1024
_MARK = "roost_value_"
_SHELL = re.compile(r"(ba|da|z|k|a|c|tc|fi)?sh|source|\.")
_READ_AGAIN = ("eval", "ssh", "su", "trap", "watch", "alias", "let", "parallel")
_SET_VARIABLES = ("read", "mapfile", "readarray", "getopts", "printf")
_SET_BY_SHELL = re.compile(r"[1-9]\d*|[@*_]|REPLY|OPTARG|MAPFILE|BASH_REMATCH")
_ARITHMETIC = ("ArithmExp", "ArithmCmd", "LetClause", "CStyleLoop", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v")
_EXPANSIONS = ("ParamExp", "CmdSubst", "ProcSubst")
_COMPOUNDS = ("Stmts", "Cmd", "X", "Y", "Cond", "Then", "Else", "Do")
_WRAPPERS = {"find", "docker", *(name.split()[0] for name in wrappers.WRAPPERS)}


def filled(template: str, text_of: Callable[[str], str]) -> str:
    texts = {name: text_of(name) for name in set(PLACEHOLDER.findall(template))}
    if sum(len(texts[name]) for name in PLACEHOLDER.findall(template)) > MAX_FILLED_CHARACTERS:
        raise UnreadableDocument(f"its values come to over {MAX_FILLED_CHARACTERS >> 10} KiB")
    return PLACEHOLDER.sub(lambda match: texts[match[1]], template)


@functools.lru_cache(64)
def danger(template: str, *, only_bare: bool) -> str | None:
    """Why a quoted value could still be read as shell. With `only_bare`, it cannot stand inside quotes either."""
    marks = {f"{_MARK}{match.start()}x": match[0] for match in PLACEHOLDER.finditer(template)}
    line = PLACEHOLDER.sub(lambda match: f"{_MARK}{match.start()}x", template)
    if not marks and not only_bare:
        return None
    try:
        tree = parser.parse(line)
    except Unreadable as error:
        return f"it is not a shell line: {str(error).replace(_MARK, '')}"
    if not marks:
        return None
    if only_bare and (misplaced := sorted(marks.keys() - _bare_marks(tree, line))):
        return (
            f"quoting would not hold where {marks[misplaced[0]]} stands. Roost quotes it, so write it bare, as an "
            "argument, and outside quotes, substitutions, comments and here-documents"
        )
    return _read_again(tree, line, next(iter(marks.values())))


def _read_again(tree: Node, line: str, placeholder: str) -> str | None:
    every = list(_nodes(tree))
    calls = [[_text(word) for word in node.get("Args", [])] for node in every if node.get("Type") == "CallExpr"]
    if program := next(filter(None, map(_shell_in, calls)), None):
        return f"{program} could read {placeholder} as shell again; pass it to a script"
    found = reader.read(line, "/")
    if found.problem or any(_MARK in step.program or UNKNOWN in step.program for step in found.steps):
        return f"a line with {placeholder} must name each program that it runs"
    # Shells disagree on where such a string ends.
    if any(node.get("Dollar") is True for node in every):
        return f"quoting would not hold for {placeholder} in a line with $'...'"
    if _is_expanded_again(every, calls):
        return (
            f"{placeholder} could be split or evaluated. Keep it out of substitutions and arithmetic, and put a "
            'variable that may hold it in double quotes, as "$NAME"'
        )
    return None


def _nodes(tree: Any, fields: tuple[str, ...] | None = None) -> Iterator[Node]:
    """With `fields`, only those that are reached through them."""
    found = [tree]
    for each in found:
        if isinstance(each, list):
            found += each
        elif isinstance(each, dict):
            yield each
            found += [each.get(field) for field in fields or each]


def _text(tree: Node) -> str:
    return "".join(node.get("Value", "") for node in _nodes(tree, ("Parts",))).replace("\\", "")


def _bare_marks(tree: Node, line: str) -> set[str]:
    """Those in arguments, assigned values and the files of redirections, outside any quotes or substitution."""
    words, content = [], line.encode()
    for node in _nodes(tree, _COMPOUNDS):
        if node.get("Type") == "CallExpr":
            words += node.get("Args", [])[1:] + [each["Value"] for each in node.get("Assigns", []) if "Value" in each]
        for each in node.get("Redirs", []):
            if not content.startswith((b"<<", b">&", b"<&"), each["OpPos"]["Offset"]):
                words.append(each["Word"])
    bare = " ".join(part["Value"] for word in words for part in word["Parts"] if part["Type"] == "Lit")
    return set(re.findall(rf"(?<![\\$]){_MARK}\d+x", bare))


def _shell_in(words: list[str]) -> str | None:
    """The program, if it would read its arguments or its input as shell."""
    is_wrapped = bool(words) and os.path.basename(words[0]) in _WRAPPERS
    for place, word in enumerate(map(os.path.basename, words if is_wrapped else words[:1])):
        file = "".join(words[place + 1 : place + 2])
        runs_a_file = file and not file.startswith(("-", "+", "/dev/", _MARK))
        if word in _READ_AGAIN or (_SHELL.fullmatch(word) and not runs_a_file and not (place and word == ".")):
            return word
    return None


def _is_expanded_again(every: list[Node], calls: list[list[str]]) -> bool:
    """Quoting holds only for the word itself: a variable that was given its value is split, unless it is quoted too."""

    def texts(node: Node) -> list[str]:
        return [each["Value"] for each in _nodes(node) if isinstance(each.get("Value"), str)]

    def may_give_value(node: Node) -> bool:
        is_bare_loop = node.get("Type") == "WordIter" and "Items" not in node
        return is_bare_loop or any(each.get("Type") in _EXPANSIONS for each in _nodes(node)) or has_mark(node)

    def has_mark(node: Node) -> bool:
        return any(_MARK in text for text in texts(node))

    def has_variable(node: Node) -> bool:
        names = (each["Param"]["Value"] for each in _nodes(node) if "Param" in each)
        return any(name in holders or _SET_BY_SHELL.fullmatch(name) for name in names)

    holders = {node["Name"]["Value"] for node in every if "Name" in node and may_give_value(node)}
    holders |= {word for words in calls if not set(words).isdisjoint(_SET_VARIABLES) for word in words}
    quoted = {id(part) for node in every if node.get("Type") == "DblQuoted" for part in node.get("Parts", ())}
    for node in every:
        if node.get("Type") in _ARITHMETIC or node.get("Op") in _ARITHMETIC or "Index" in node or "Slice" in node:
            if has_mark(node) or has_variable(node) or not holders.isdisjoint(texts(node)):
                return True
        elif node.get("Type") in _EXPANSIONS:
            is_whole = id(node) in quoted and (node["Type"] != "ParamExp" or node.keys() <= PLAIN_PARAMETER)
            if has_mark(node) or (has_variable(node) and not is_whole):
                return True
    return False
