"""The rules to suggest for an action that was refused for want of one."""

import glob
import os
import re

from ..text.rules.rule import Rule
from ..text.rules.spelling import parse
from .floor import is_inside
from .rules import Action

_PLAIN_COMMAND = re.compile(r"[\w@%+:,./ -]+")
_MOST_CHARACTERS = 300


def rules_for(action: Action, workspace: str) -> list[str]:
    """Narrow ones, or none if they would be long or only a parser could find them. Its paths must be real."""
    if len(action.subject) > _MOST_CHARACTERS and action.kind == "command":
        return []
    if action.kind == "command":
        # A line such as `all` or `Bash` would be read as a far wider rule.
        is_itself = parse([action.subject], denies=False) == [Rule(action.subject, "command", action.subject)]
        is_plain = _PLAIN_COMMAND.fullmatch(action.subject) and is_itself
        rules = [action.subject] if is_plain else []
    elif action.kind in ("read", "edit"):
        workspace = os.path.realpath(workspace)
        paths = (os.path.relpath(path, workspace) if is_inside(path, workspace) else path for path in action.paths)
        rules = [f"{action.kind}:{glob.escape(path)}" for path in paths]
    else:
        rules = [f"{action.kind}:{glob.escape(action.name)}"]
    is_short = sum(map(len, rules)) <= _MOST_CHARACTERS
    return rules if is_short and all(parse([rule], denies=False) for rule in rules) else []
