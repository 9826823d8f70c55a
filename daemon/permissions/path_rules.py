"""Comparing a path with a rule's glob. A glob that is not absolute is relative to the workspace."""

import glob
import os
import re
from fnmatch import fnmatchcase

from ..awareness.patterns import Comparer
from ..text.rules.rule import Rule
from .floor import is_inside


def names(rule: Rule, path: str, workspace: str) -> bool:
    """Taken literally, as an allow rule is. A relative glob leaves the workspace only if it begins with `..`."""
    pattern = os.path.expanduser(rule.pattern)
    pattern = os.path.normpath(f"{pattern}*" if pattern.endswith("/") else pattern)
    if not os.path.isabs(pattern):
        if not (is_inside(path, workspace) or pattern.startswith("../")):
            return False
        path = os.path.relpath(path, workspace)
    if rule.dialect == "autohand":
        path, pattern = path.lower(), pattern.lower()
    return _fits(rule, path, pattern)


def forbids(rule: Rule, path: str, workspace: str) -> bool:
    """A deny rule also holds inside the folders that it names, where its links lead, and in any letter case."""
    fixed, wild = _widened(rule, workspace)
    pattern = glob.escape(fixed) + wild.removesuffix("/")
    return names(rule, path, workspace) or any(_fits(rule, path.lower(), each) for each in (pattern, f"{pattern}/*"))


def may_name_within(rule: Rule, folder: str, workspace: str) -> bool:
    (fixed, wild), folder = _widened(rule, workspace), os.path.join(folder.lower(), "")
    return fixed.startswith(folder) or (bool(wild) and folder.startswith(fixed))


def _fits(rule: Rule, path: str, pattern: str) -> bool:
    """In Claude Code's globs `*` stays within a folder. In the others it crosses folders, and `**/` may be empty."""
    if rule.dialect == "claude":
        return Comparer().covers(pattern, path)
    return fnmatchcase(path, pattern) or fnmatchcase(path, re.sub(r"(?<![^/])\*\*/", "", pattern))


def _widened(rule: Rule, workspace: str) -> tuple[str, str]:
    """A deny rule's glob, split at its first wildcard: where its links lead, and without case, as on macOS."""
    pattern = os.path.expanduser(rule.pattern)
    fixed = re.split(r"[*?\[]", pattern)[0]
    path, wild = os.path.join(workspace, fixed), pattern.removeprefix(fixed)
    folder, begun = os.path.split(path)
    real = os.path.join(os.path.realpath(folder), begun) if wild else os.path.realpath(path)
    return real.lower(), wild.lower()
