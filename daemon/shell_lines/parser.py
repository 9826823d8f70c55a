"""The syntax tree of a line, from shfmt. Of the parsers for Python, it alone reads awkward lines right."""

import functools
import importlib.metadata
import re
import subprocess
from typing import Any

from pydantic_core import from_json

from .steps import Unreadable

MAX_LINE_CHARACTERS = 256 * 1024
_PATIENCE_SECONDS = 5
_PLAIN = re.compile(r"[\w./+-]+(?: +[\w./:=@%+,^-]+)*", re.ASCII)
_RESERVED_WORDS = ("time", "coproc", "export", "declare", "local", "readonly", "typeset")

Node = dict[str, Any]


@functools.cache
def _shfmt() -> str:
    return str(next(file.locate() for file in importlib.metadata.files("shfmt-py") or () if file.name == "shfmt"))


def parse(line: str) -> Node:
    words = line.split(" ")
    if _PLAIN.fullmatch(line) and words[0] not in _RESERVED_WORDS:
        # Bare words have only one reading, and most lines are bare words.
        arguments = [{"Parts": [{"Type": "Lit", "Value": word}]} for word in words if word]
        return {"Stmts": [{"Cmd": {"Type": "CallExpr", "Args": arguments}}]}
    try:
        tree, complaint = _run(line, "bash")
        return from_json(tree or _run(line, "zsh")[0] or _fail(complaint))
    except subprocess.TimeoutExpired:
        raise Unreadable("it takes too long to parse") from None
    except ValueError:
        raise Unreadable("it is nested too deeply") from None


def _run(line: str, dialect: str) -> tuple[bytes, str]:
    command = [_shfmt(), "--to-json", "--language-dialect", dialect]
    done = subprocess.run(command, input=line.encode(), capture_output=True, timeout=_PATIENCE_SECONDS)
    return (b"" if done.returncode else done.stdout), done.stderr.decode(errors="replace")


def _fail(complaint: str) -> bytes:
    raise Unreadable(complaint.strip().partition("\n")[0].removeprefix("<standard input>:"))
