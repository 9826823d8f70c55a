"""Judging one action by one set of rules. It reads links and may parse a shell line, so it runs off the loop."""

import glob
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
from .floor import Floor, is_inside
from .spelling import Mode, Rule, parse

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
    mode: Mode
    paths: tuple[str, ...]
    """Allowed beside the workspace."""

    @property
    def may_edit(self) -> bool:
        is_allowed = self.mode == "unrestricted" or any(parse(text).kind in ("all", "edit") for text in self.allow)
        return is_allowed and not self.forbids_edits

    @property
    def forbids_edits(self) -> bool:
        return self.mode == "plan" or bool({"all", "edits"} & set(self.deny))


class Setting(NamedTuple):
    """Where an action is judged."""

    workspace: str
    home: str
    config: str | None
    readable: tuple[str, ...] = ()
    """The folders of skills."""
    is_screened: bool = False
    """The files that it finds in a folder are judged one by one."""


class Judgement(NamedTuple):
    allowed: bool
    refusal: str | None = None
    is_free: bool = False
    """It needs no permission, and leaves no record."""


def judge(action: Action, setting: Setting, *each: Rules) -> Judgement:
    """Allowed if every set allows it and none denies it. What is neither is for the person."""
    case = _Case(action, os.path.realpath(setting.workspace))
    deny = [parse(text) for rules in each for text in rules.deny]
    is_own = action.kind == "tool" and action.server == OWN_SERVER and _JOINT not in action.subject
    if refusal := case.refusal(Floor(setting.home, setting.config), deny):
        return Judgement(False, refusal)
    if not (is_own or action.kind == "read") and any(rules.mode == "plan" for rules in each):
        return Judgement(False, "plan mode only reads")
    if not setting.is_screened and any(map(case.may_hide, deny)):
        return Judgement(False)
    if is_own or (action.kind == "read" and all(case.is_within(*one.paths, *setting.readable) for one in each)):
        return Judgement(True, is_free=True)
    return Judgement(all(map(case.is_allowed_by, each)))


def screen(action: Action, setting: Setting, *each: Rules) -> list[str]:
    """Those of its paths that nothing refuses."""
    floor, workspace = Floor(setting.home, setting.config), os.path.realpath(setting.workspace)
    deny = [parse(text) for rules in each for text in rules.deny]
    cases = {path: _Case(action.model_copy(update={"paths": [path]}), workspace) for path in action.paths}
    return [path for path, case in cases.items() if not case.refusal(floor, deny)]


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

    def refusal(self, floor: Floor, deny: list[Rule]) -> str | None:
        action = self._action
        for path in action.paths:
            named = os.path.join(action.directory, os.path.expanduser(path))
            if found := floor.refusal(named, only_reads=action.kind == "read"):
                return found
        if action.kind == "command" and (found := floor.refusal_of_line(action.subject, self._line, action.directory)):
            return found
        rule = next(filter(self._is_denied_by, deny), None)
        return rule and f"permissions.deny has the rule {rule.text!r}"

    def is_within(self, *beside: str) -> bool:
        return bool(self._paths) and all(path and self._is_in_reach(path, beside) for path in self._paths)

    def _is_in_reach(self, path: str, beside: Iterable[str]) -> bool:
        """Whether it is in the workspace or another allowed folder."""
        folders = (os.path.join(self._workspace, os.path.expanduser(each)) for each in ("", *beside))
        return any(is_inside(path, folder) for folder in folders)

    def _is_denied_by(self, rule: Rule) -> bool:
        if rule.kind == "command":
            steps = [step._replace(granted=frozenset()) for step in self._line.steps]
            return bool(gate.needed(Line(steps), {rule.text: Resource(commands=[rule.pattern])}))
        if rule.kind == self._touch:
            is_every = rule.pattern == "*" and (self._action.kind == rule.kind or self._paths)
            return bool(is_every) or any(path and self._forbids(rule, path) for path in self._paths)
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
        (fixed, wild), folder = self._widened(rule), os.path.join(folder.lower(), "")
        return fixed.startswith(folder) or (bool(wild) and folder.startswith(fixed))

    def _forbids(self, rule: Rule, path: str) -> bool:
        fixed, wild = self._widened(rule)
        return self._names(rule, path) or fnmatchcase(path.lower(), glob.escape(fixed) + wild)

    def _widened(self, rule: Rule) -> tuple[str, str]:
        """A deny rule's glob, split at its first wildcard: where its links lead, and without case, as on macOS."""
        pattern = os.path.expanduser(rule.pattern)
        fixed = re.split(r"[*?\[]", pattern)[0]
        path, wild = os.path.join(self._workspace, fixed), pattern.removeprefix(fixed)
        folder, begun = os.path.split(path)
        real = os.path.join(os.path.realpath(folder), begun) if wild else os.path.realpath(path)
        return real.lower(), wild.lower()

    def is_allowed_by(self, given: Rules) -> bool:
        rules = [parse(text) for text in given.allow]
        if any(rule.kind == "all" for rule in rules):
            return True
        if given.mode == "unrestricted" and (self._action.kind not in ("read", "edit") or self.is_within(*given.paths)):
            return True
        if self._action.kind in ("fetch", "tool"):
            return any(map(self._is_called, rules))
        if not all(path and self._may_touch(path, rules, given.paths) for path in self._paths):
            return False
        if self._action.kind != "command":
            return bool(self._paths)
        patterns = [shlex.split(rule.pattern) for rule in rules if rule.kind == "command"]
        return bool(patterns and self._line.steps) and not self._line.problem and self._may_run(patterns, given.paths)

    def _is_called(self, rule: Rule) -> bool:
        is_by_name = rule.kind == self._action.kind and rule.kind in ("fetch", "tool")
        return is_by_name and fnmatchcase(self._action.name, rule.pattern)

    def _names(self, rule: Rule, path: str) -> bool:
        """A glob that is not absolute is relative to the workspace, and names nothing outside it."""
        if os.path.isabs(pattern := os.path.expanduser(rule.pattern)):
            return fnmatchcase(path, pattern)
        return is_inside(path, self._workspace) and fnmatchcase(os.path.relpath(path, self._workspace), pattern)

    def _may_touch(self, path: str, rules: list[Rule], beside: tuple[str, ...]) -> bool:
        is_in_reach = self._is_in_reach(path, beside)
        if self._touch == "read" and is_in_reach:
            return True
        parts = os.path.relpath(path, self._workspace).lower().split("/")
        naming = [
            rule
            for rule in rules
            if rule.kind == self._touch and (is_in_reach if rule.pattern == "*" else self._names(rule, path))
        ]
        if naming and self._touch == "edit":
            parts += [name.lower() for _, folders, files in os.walk(path) for name in (*folders, *files)]
        guarded = _CONFIGURATION.intersection(parts)
        return any(guarded <= set(rule.pattern.split("/")) for rule in naming)

    def _may_run(self, patterns: list[list[str]], beside: tuple[str, ...]) -> bool:
        around: tuple[str, ...] = ()
        for step in self._line.steps:
            # A variable can make any program run another.
            if any(name.isidentifier() for name in step.env) or not self._is_in_reach(step.directory, beside):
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
