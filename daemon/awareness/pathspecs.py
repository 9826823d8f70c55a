"""The operands of a git command, as gitglossary(7) has them."""

import os
import re

from ..text.shell_lines.steps import UNKNOWN
from . import git, paths, patterns


def is_commit(directory: str, word: str) -> bool:
    """A word that names neither a commit nor a file may be a remote's branch, or one that the line makes."""
    if word in ("-", "HEAD"):
        return True
    if word.startswith(":") or word in (".", ".."):
        return False
    if git.commit_of(directory, word):
        return True
    return not (
        patterns.is_many(word)
        or os.path.lexists(os.path.join(directory, word))
        or git.ask(directory, "ls-files", "--", word)
    )


def reach(pathspecs: list[str], directory: str, workspace: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The patterns included and excluded, relative to the workspace. What cannot be known reaches everything."""
    included, excluded = [], []
    for pathspec in pathspecs:
        magic = re.match(r":\(([^)]*)\)|:([/!^]*):?|", pathspec)
        assert magic
        signs = {*(magic[1] or "").split(","), *(magic[2] or "")} - {""}
        start = workspace if signs & {"top", "/"} else directory
        full = os.path.normpath(os.path.join(start, pathspec[magic.end() :].replace(UNKNOWN, "*")))
        full = os.path.join(os.path.realpath(os.path.dirname(full)), os.path.basename(full)).replace("/**/", "/*")
        is_understood = signs <= {"top", "/", "exclude", "!", "^", "literal", "glob"} and UNKNOWN not in pathspec
        pattern = paths.relative(full, workspace) if f"{full}/".startswith(f"{workspace}/") else patterns.WHOLE
        if not signs & {"exclude", "!", "^"}:
            included.append(pattern if is_understood else patterns.WHOLE)
        elif is_understood and "glob" not in signs:
            excluded.append(pattern)
    return tuple(included), tuple(excluded)
