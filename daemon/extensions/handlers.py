"""A tool's shell template. A value always becomes one single-quoted string, so it may stand only where that holds."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from typing import Any

from ..documents import UnreadableDocument
from ..shell_lines import parser, wrappers
from ..shell_lines.parser import Node
from ..shell_lines.reader import read
from ..shell_lines.steps import UNKNOWN, Unreadable

PLACEHOLDER = re.compile(r"\{\{\s*([A-Za-z_][\w-]*)\s*\}\}")
_SHELL = re.compile(r"(ba|da|z|k|a|c|tc|fi)?sh")
_READ_AGAIN = ("eval", "ssh", "su", "trap", "watch", "alias", "let", "parallel", "source", ".")
_COMPOUNDS = ("Stmts", "Cmd", "X", "Y", "Cond", "Then", "Else", "Do")
_WRAPPERS = {name.split()[0] for name in wrappers.WRAPPERS}


def _nodes(tree: Any, fields: tuple[str, ...] | None = None) -> Iterator[Node]:
    """With `fields`, only those that are reached through them."""
    if isinstance(tree, list):
        yield from (node for each in tree for node in _nodes(each, fields))
    elif isinstance(tree, dict):
        yield tree
        yield from _nodes([inner for field, inner in tree.items() if not fields or field in fields], fields)


def _open_words(tree: Node, line: bytes) -> Iterator[Node]:
    """Arguments, assigned values and the files of redirections, outside any substitution."""
    for node in _nodes(tree, _COMPOUNDS):
        if node.get("Type") == "CallExpr":
            yield from node.get("Args", [])[1:]
            yield from (each["Value"] for each in node.get("Assigns", []) if "Value" in each)
        for each in node.get("Redirs", []):
            if not line.startswith((b"<<", b">&", b"<&"), each["OpPos"]["Offset"]):
                yield each["Word"]


def _reader(call: Node) -> str | None:
    """The program, if it would read its arguments or its input as shell."""
    words = ["".join(node.get("Value", "") for node in _nodes(word, ("Parts",))) for word in call.get("Args", [])]
    words = [word.replace("\\", "") for word in words]
    is_wrapped = bool(words) and os.path.basename(words[0]) in (*_WRAPPERS, "find", "docker")
    for place, word in enumerate(map(os.path.basename, words if is_wrapped else words[:1])):
        runs_a_file = words[place + 1 :] and not words[place + 1].startswith(("-", "+", "/dev/"))
        if (word in _READ_AGAIN and not (place and word == ".")) or (_SHELL.fullmatch(word) and not runs_a_file):
            return word
    return None


def check(template: str) -> None:
    mark = f"x{uuid.uuid4().hex}_"
    line = PLACEHOLDER.sub(lambda match: f"{mark}{match.start()}x", template)
    try:
        tree = parser.parse(line)
    except Unreadable as error:
        raise UnreadableDocument(f"handler: it is not a shell line: {str(error).replace(mark, '')}") from None
    parts = (part for word in _open_words(tree, line.encode()) for part in word["Parts"])
    bare = " ".join(part["Value"] for part in parts if part["Type"] == "Lit")
    reader = next(filter(None, (_reader(node) for node in _nodes(tree) if node.get("Type") == "CallExpr")), None)
    is_computed = any(mark in step.program or UNKNOWN in step.program for step in read(line, "/").steps)
    for match in PLACEHOLDER.finditer(template):
        if not re.search(rf"(?<![\\$]){mark}{match.start()}x", bare):
            raise UnreadableDocument(
                f"handler: quoting would not hold where {match[0]} stands. Roost quotes it, so write it bare, as an "
                "argument, and outside quotes, substitutions, comments and here-documents"
            )
        if reader:
            raise UnreadableDocument(f"handler: {reader} could read {match[0]} as shell again; pass it to a script")
        if is_computed:
            raise UnreadableDocument(f"handler: a line with {match[0]} must name each program that it runs")
        # Shells disagree on where such a string ends.
        if any(node.get("Dollar") is True for node in _nodes(tree)):
            raise UnreadableDocument(f"handler: quoting would not hold for {match[0]} in a line with $'...'")


def filled(template: str, values: dict[str, Any]) -> str:
    def word(match: re.Match[str]) -> str:
        value = values[match[1]]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return "'" + text.replace("'", "'\"'\"'") + "'"

    return PLACEHOLDER.sub(word, template)
