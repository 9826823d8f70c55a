"""Judging one action by one set of rules. It reads links and may parse a shell line, so it runs off the loop."""

import os
import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ..config.schema import Resource
from ..resources import gate
from ..shell_lines import reader
from ..shell_lines.steps import UNKNOWN, Line, Step
from ..table import Params
from .spelling import Rule, parse

OWN_SERVER = "roost"
_CONFIGURATION = {
    ".git",
    ".roost",
    ".claude",
    ".codex",
    ".gemini",
    ".opencode",
    ".mcp.json",
    "opencode.json",
    "opencode.jsonc",
}
"""Writing these can run commands or widen permissions, so a wildcard does not cover them."""
_JOINT = "__"
"""Claude Code puts it between a server and a tool, and either name may hold it too."""
_SHELLS = {f"{folder}{name}" for folder in ("", "/bin/", "/usr/bin/") for name in ("sh", "bash", "zsh")}

Path = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Action(Params):
    kind: Literal["read", "edit", "command", "fetch", "tool"]
    subject: Annotated[str, Field(description="The shell line, the address, or the tool's name.")] = ""
    paths: Annotated[list[Path], Field(description="What it reads or edits.")] = []
    server: Annotated[str | None, Field(description="The MCP server that a tool belongs to.")] = None
    directory: Annotated[Path, Field(description="Where it happens.")]

    @property
    def name(self) -> str:
        return f"{self.server}/{self.subject}" if self.server else self.subject


class Rules(NamedTuple):
    allow: tuple[str, ...]
    deny: tuple[str, ...]

    @property
    def may_edit(self) -> bool:
        return not self.forbids_edits and any(parse(text).kind in ("all", "edit") for text in self.allow)

    @property
    def forbids_edits(self) -> bool:
        return bool({"all", "edits"} & set(self.deny))


class Judgement(NamedTuple):
    allowed: bool
    denied_by: str | None = None


def is_inside(path: str, folder: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(os.path.join(os.path.realpath(folder), ""))


def judge(action: Action, workspace: str, *each: Rules) -> Judgement:
    """Allowed if every set allows it and none denies it. What is neither is for the person."""
    case = _Case(action, os.path.realpath(workspace))
    deny = [parse(text) for rules in each for text in rules.deny]
    if rule := next(filter(case.is_denied_by, deny), None):
        return Judgement(False, rule.text)
    if any(map(case.may_hide, deny)):
        return Judgement(False)
    if action.kind == "tool" and action.server == OWN_SERVER and _JOINT not in action.subject:
        return Judgement(True)
    return Judgement(all(case.is_allowed_by([parse(text) for text in rules.allow]) for rules in each))


class _Case:
    def __init__(self, action: Action, workspace: str) -> None:
        self._action, self._workspace = action, workspace
        self._line = reader.read(action.subject, action.directory) if action.kind == "command" else Line([])
        self._touch = "read" if action.kind == "read" else "edit"
        named = [(action.directory, path) for path in action.paths]
        named += [(step.directory, path) for step in self._line.steps for path in step.outputs]
        self._paths = [
            None if UNKNOWN in path else os.path.realpath(os.path.join(folder, os.path.expanduser(path)))
            for folder, path in named
        ]

    def is_denied_by(self, rule: Rule) -> bool:
        if rule.kind == "command":
            steps = [step._replace(granted=frozenset()) for step in self._line.steps]
            return bool(gate.needed(Line(steps), {rule.text: Resource(commands=[rule.pattern])}))
        if rule.kind == self._touch:
            is_every = rule.pattern == "*" and (self._action.kind == rule.kind or self._paths)
            return bool(is_every) or any(path and self._names(rule, path) for path in self._paths)
        if rule.kind == self._action.kind == "tool":
            return fnmatchcase(self._action.name.replace("/", _JOINT), rule.pattern.replace("/", _JOINT))
        return rule.kind == "all" or self._is_called(rule)

    def may_hide(self, rule: Rule) -> bool:
        """Whether only doing it would tell if the rule applies."""
        if rule.kind == "command":
            return bool(self._line.problem) or any(UNKNOWN in step.program for step in self._line.steps)
        if rule.kind != self._touch:
            return False
        if not self._paths:
            return self._action.kind == rule.kind
        known = [path for path in self._paths if path]
        # A folder that is moved makes one of the other path.
        return known != self._paths or (
            any(map(os.path.isdir, known)) and any(self._may_name_within(rule, path) for path in known)
        )

    def _may_name_within(self, rule: Rule, folder: str) -> bool:
        fixed, *wild = re.split(r"[*?\[]", os.path.expanduser(rule.pattern))
        fixed, folder = os.path.join(self._workspace, fixed), os.path.join(folder, "")
        return fixed.startswith(folder) or (bool(wild) and folder.startswith(fixed))

    def is_allowed_by(self, rules: list[Rule]) -> bool:
        if any(rule.kind == "all" for rule in rules):
            return True
        if self._action.kind in ("fetch", "tool"):
            return any(map(self._is_called, rules))
        if not all(path and self._may_touch(path, rules) for path in self._paths):
            return False
        if self._action.kind != "command":
            return bool(self._paths)
        patterns = [shlex.split(rule.pattern) for rule in rules if rule.kind == "command"]
        return bool(patterns and self._line.steps) and not self._line.problem and self._may_run(patterns)

    def _is_called(self, rule: Rule) -> bool:
        is_by_name = rule.kind == self._action.kind and rule.kind in ("fetch", "tool")
        return is_by_name and fnmatchcase(self._action.name, rule.pattern)

    def _names(self, rule: Rule, path: str) -> bool:
        """A glob that is not absolute is relative to the workspace, and names nothing outside it."""
        if os.path.isabs(pattern := os.path.expanduser(rule.pattern)):
            return fnmatchcase(path, pattern)
        return is_inside(path, self._workspace) and fnmatchcase(os.path.relpath(path, self._workspace), pattern)

    def _may_touch(self, path: str, rules: list[Rule]) -> bool:
        if self._touch == "read" and is_inside(path, self._workspace):
            return True
        parts = os.path.relpath(path, self._workspace).lower().split("/")
        naming = [rule for rule in rules if rule.kind == self._touch and self._names(rule, path)]
        if naming and self._touch == "edit":
            parts += [name.lower() for _, folders, files in os.walk(path) for name in (*folders, *files)]
        guarded = _CONFIGURATION.intersection(parts)
        return any(guarded <= set(rule.pattern.split("/")) for rule in naming)

    def _may_run(self, patterns: list[list[str]]) -> bool:
        around: tuple[str, ...] = ()
        for step in self._line.steps:
            # A variable can make any program run another.
            if any(name.isidentifier() for name in step.env) or not is_inside(step.directory, self._workspace):
                return False
            # The rule `uv run pytest` has already spoken for the `pytest` in it.
            is_wrapped = bool(step.argv) and around[1:][-len(step.argv) :] == step.argv
            is_named = is_wrapped or _begins_with_any(step, patterns)
            if not (is_named or _does_nothing_itself(step)):
                return False
            around = step.argv if is_named and step.is_wrapper else ()
        return True


def _begins_with_any(step: Step, patterns: Iterable[list[str]]) -> bool:
    for pattern in patterns:
        words = pattern[:-1] if pattern[-1] == "*" else pattern
        pairs = list(zip(step.argv, words, strict=False))
        if len(pairs) == len(words) and all(UNKNOWN not in given and fnmatchcase(given, word) for given, word in pairs):
            return True
    return False


def _does_nothing_itself(step: Step) -> bool:
    match step.argv:
        case ():
            return True
        case ("cd", folder):
            return UNKNOWN not in folder and os.path.isdir(os.path.join(step.directory, folder))
        case (shell, "-c" | "-lc", _):
            return shell in _SHELLS
    return False
