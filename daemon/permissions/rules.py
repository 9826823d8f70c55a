"""Judging one action by one set of rules. It reads links and may parse a shell line, so it runs off the loop."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field

from ...peers.protocol.products import PRODUCTS
from ..awareness.hazards import Forecast
from ..core.table import Params
from ..text.rules.rule import ANY, OWN_SERVER, Rule
from ..text.rules.spelling import Mode, parse
from ..text.shell_lines import file_commands, reader
from ..text.shell_lines.steps import UNKNOWN, Line, Step
from . import command_rules, denied_commands, path_rules, workspaces
from .floor import Floor, is_inside

_CONFIGURATION = {".git", ".roost", *(name for product in PRODUCTS.values() for name in product.project_settings)}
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
        kinds = {rule.kind for rule in parse(self.allow, denies=False)}
        return (self.mode == "unrestricted" or bool(kinds & {"all", "edit"})) and not self.forbids_edits

    @property
    def opens_workspace(self) -> bool:
        """Whether files anywhere in the workspace may be edited unasked, and not only in the folders that it names."""
        wide = any(rule.kind == "all" or _edits_anywhere(rule) for rule in parse(self.allow, denies=False))
        return (wide or self.mode == "unrestricted") and not self.forbids_edits

    @property
    def forbids_edits(self) -> bool:
        denied = parse(self.deny, denies=True)
        return self.mode == "plan" or any(rule.kind in ("all", "edit") and rule.pattern == ANY for rule in denied)


def _edits_anywhere(rule: Rule) -> bool:
    return rule.kind == "edit" and os.path.normpath(rule.pattern).startswith(ANY)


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
    doubt: str | None = None
    """Why it is for the person, whatever rules allow it."""


def judge(action: Action, setting: Setting, *each: Rules) -> Judgement:
    """Allowed if every set allows it and none denies it. What is neither is for the person."""
    deny = parse((text for rules in each for text in rules.deny), denies=True)
    case = _Case(action, os.path.realpath(setting.workspace), deny)
    is_own = action.kind == "tool" and action.server == OWN_SERVER and _JOINT not in action.subject
    if refusal := case.refusal(Floor(setting.home, setting.config)):
        return Judgement(False, refusal)
    if not (is_own or action.kind == "read") and any(rules.mode == "plan" for rules in each):
        return Judgement(False, "plan mode only reads")
    # The launch is refused for this too, but the settings may have changed since.
    is_open = action.kind in ("edit", "command") and all(rules.opens_workspace for rules in each)
    if is_open and (refusal := workspaces.refusal(setting.workspace)):
        return Judgement(False, refusal)
    if not setting.is_screened and (rule := next(filter(case.may_hide, deny), None)):
        return Judgement(False, doubt=f"only doing it would tell whether the deny rule {rule.text!r} covers it")
    if is_own or (action.kind == "read" and all(case.is_within(*one.paths, *setting.readable) for one in each)):
        return Judgement(True, is_free=True)
    return Judgement(all(map(case.is_allowed_by, each)))


def screen(action: Action, setting: Setting, *each: Rules) -> list[str]:
    """Those of its paths that nothing refuses."""
    floor, workspace = Floor(setting.home, setting.config), os.path.realpath(setting.workspace)
    deny = parse((text for rules in each for text in rules.deny), denies=True)
    cases = {path: _Case(action.model_copy(update={"paths": [path]}), workspace, deny) for path in action.paths}
    return [path for path, case in cases.items() if not case.refusal(floor)]


def _located(directory: str, path: str) -> str:
    return os.path.join(directory, os.path.expanduser(path))


class _Case:
    def __init__(self, action: Action, workspace: str, deny: list[Rule]) -> None:
        self._action, self._workspace, self._deny = action, workspace, deny
        self._line = Line([])
        self._deniable = Line([])
        """The line's commands, and all else in it that a deny rule could name, such as what a git alias runs."""
        if action.kind == "command" and deny:
            forecast = Forecast(action.subject, action.directory, workspace)
            self._line = forecast.line
            steps = [*self._line.steps, *self._line.declarations, *forecast.inner_steps]
            self._deniable = Line(steps, forecast.problem)
        elif action.kind == "command":
            self._line = reader.read(action.subject, action.directory)
        self._touch = "read" if action.kind == "read" else "edit"
        named = [(action.directory, path) for path in action.paths]
        named += [(step.directory, path) for step in self._line.steps for path in step.outputs]
        self._paths = [None if UNKNOWN in path else os.path.realpath(_located(folder, path)) for folder, path in named]

    def refusal(self, floor: Floor) -> str | None:
        action = self._action
        for path in action.paths:
            if found := floor.refusal(_located(action.directory, path), only_reads=action.kind == "read"):
                return found
        if action.kind == "command" and (found := floor.refusal_of_line(action.subject, self._line, action.directory)):
            return found
        rule = next(filter(self._is_denied_by, self._deny), None)
        return rule and f"permissions.deny has the rule {rule.text!r}"

    def is_within(self, *beside: str) -> bool:
        return bool(self._paths) and all(path and self._is_in_reach(path, beside) for path in self._paths)

    def _is_in_reach(self, path: str, beside: Iterable[str]) -> bool:
        """Whether it is in the workspace or another allowed folder. One such as `~` is open only for reading."""
        folders = (_located(self._workspace, each) for each in beside)
        return is_inside(path, self._workspace) or any(
            is_inside(path, folder) and (self._touch == "read" or not workspaces.too_wide(folder)) for folder in folders
        )

    def _is_denied_by(self, rule: Rule) -> bool:
        action = self._action
        if rule.kind == "command":
            is_whole = action.kind == "command" and command_rules.denies_whole_line(rule, action.subject)
            return is_whole or any(denied_commands.denies(rule, step) for step in self._deniable.steps)
        if rule.kind in ("read", "edit") and rule.pattern == ANY:
            return rule.kind == self._touch and (action.kind == rule.kind or bool(self._paths))
        if rule.kind in ("read", "edit"):
            # Claude Code's relative globs begin in the folder where the agent works.
            tops = {
                self._workspace,
                os.path.realpath(action.directory) if rule.dialect == "claude" else self._workspace,
            }
            return any(path_rules.forbids(rule, path, top) for path in self._files(rule.kind) for top in tops)
        if rule.kind == "search":
            return action.kind == "read" and all(path and os.path.isdir(path) for path in self._paths)
        if rule.kind == action.kind == "tool":
            names = (action.name.replace("/", _JOINT), action.server or "")
            return any(name and fnmatchcase(name, rule.pattern.replace("/", _JOINT)) for name in names)
        return rule.kind == "all" or self._is_called(rule)

    def _files(self, touch: str) -> set[str]:
        """The files that it visibly reads or edits, both as they are named and where their links lead."""
        named = [_located(self._action.directory, path) for path in self._action.paths if touch == self._touch]
        for step in self._deniable.steps:
            changed = (*file_commands.written(step), *file_commands.removed(step))
            words = file_commands.read(step) if touch == "read" else changed
            named += [_located(step.directory, word) for word in words if word and UNKNOWN not in word]
        return {spelling for path in named for spelling in (os.path.normpath(path), os.path.realpath(path))}

    def may_hide(self, rule: Rule) -> bool:
        """Whether only doing it would tell if the rule applies."""
        if rule.kind == "command":
            steps = self._deniable.steps
            return bool(self._deniable.problem) or any(
                UNKNOWN in step.program or denied_commands.denies(rule, step, at_worst=True) for step in steps
            )
        if rule.kind != self._touch:
            return False
        if not self._paths:
            return self._action.kind == rule.kind
        known = [path for path in self._paths if path]
        # A folder that is moved makes one of the other path.
        return known != self._paths or (
            any(map(os.path.isdir, known))
            and any(path_rules.may_name_within(rule, path, self._workspace) for path in known)
        )

    def is_allowed_by(self, given: Rules) -> bool:
        rules = parse(given.allow, denies=False)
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
        commands = [rule for rule in rules if rule.kind == "command"]
        if any(command_rules.allows_whole_line(rule, self._action.subject) for rule in commands):
            return True
        return bool(commands and self._line.steps) and not self._line.problem and self._may_run(commands, given.paths)

    def _is_called(self, rule: Rule) -> bool:
        if rule.kind == "host":
            return self._action.kind == "fetch" and _is_on_host(self._action.subject, rule.pattern)
        is_by_name = rule.kind == self._action.kind and rule.kind in ("fetch", "tool")
        return is_by_name and fnmatchcase(self._action.name, rule.pattern)

    def _may_touch(self, path: str, rules: list[Rule], beside: tuple[str, ...]) -> bool:
        is_in_reach = self._is_in_reach(path, beside)
        if self._touch == "read" and is_in_reach:
            return True
        parts = os.path.relpath(path, self._workspace).lower().split("/")
        naming = [
            rule
            for rule in rules
            if rule.kind == self._touch
            and (is_in_reach if rule.pattern == ANY else path_rules.names(rule, path, self._workspace))
        ]
        if naming and self._touch == "edit":
            parts += [name.lower() for _, folders, files in os.walk(path) for name in (*folders, *files)]
        guarded = _CONFIGURATION.intersection(parts)
        return any(guarded <= set(rule.pattern.split("/")) for rule in naming)

    def _may_run(self, rules: list[Rule], beside: tuple[str, ...]) -> bool:
        around: tuple[str, ...] = ()
        steps = self._line.steps
        for place, step in enumerate(steps):
            if not self._is_in_reach(step.directory, beside):
                return False
            # The rule `uv run pytest` has already spoken for the `pytest` in it.
            is_wrapped = bool(step.argv) and around[1:][-len(step.argv) :] == step.argv
            is_plain = not command_rules.sets_variables(step)
            is_named = (is_wrapped and is_plain) or any(command_rules.allows(rule, step) for rule in rules)
            is_passed_over = step.is_wrapper and any(
                command_rules.passes_over(rule, step) and command_rules.allows(rule, _innermost(steps[place:]))
                for rule in rules
            )
            if not (is_named or (is_plain and (is_passed_over or _does_nothing_itself(step)))):
                return False
            around = step.argv if is_named and step.is_wrapper else ()
        return True


def _innermost(steps: list[Step]) -> Step:
    return next((step for step in steps if not step.is_wrapper), steps[0])


def _is_on_host(address: str, pattern: str) -> bool:
    """A leading `*.` stands for any subdomains, and any other `*` stays between two dots."""
    try:
        labels = (urlsplit(address).hostname or "").removesuffix(".").split(".")
    except ValueError:
        return False
    wanted = pattern.split(".")
    if wanted[0] == ANY:
        labels = labels[-len(wanted) :]
    return len(labels) == len(wanted) and all(map(fnmatchcase, labels, wanted))


def _does_nothing_itself(step: Step) -> bool:
    match step.argv:
        case ():
            return True
        case ("cd", folder):
            return UNKNOWN not in folder and os.path.isdir(os.path.join(step.directory, folder))
        case (shell, "-c" | "-lc", _):
            return shell in _SHELLS
    return False
