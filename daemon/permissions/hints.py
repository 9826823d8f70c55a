"""The rules to suggest for an action that was refused for want of one."""

import glob
import os
import re

from .floor import is_inside
from .rules import Action
from .spelling import parse

_PLAIN_COMMAND = re.compile(r"[\w@%+:,./ -]+")
_MOST_CHARACTERS = 300


def rules_for(action: Action, workspace: str) -> list[str]:
    """Narrow ones, or none if they would be long or only a parser could find them. Its paths must be real."""
    if action.kind == "command":
        is_plain = _PLAIN_COMMAND.fullmatch(action.subject) and parse(action.subject).kind == "command"
        rules = [action.subject] if is_plain else []
    elif action.kind in ("read", "edit"):
        workspace = os.path.realpath(workspace)
        paths = (os.path.relpath(path, workspace) if is_inside(path, workspace) else path for path in action.paths)
        rules = [f"{action.kind}:{glob.escape(path)}" for path in paths]
    else:
        rules = [f"{action.kind}:{glob.escape(action.name)}"]
    return rules if sum(map(len, rules)) <= _MOST_CHARACTERS else []
