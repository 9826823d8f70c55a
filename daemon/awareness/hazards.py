"""What a shell line would do to files, whoever's they are. This asks git and the disk, so it runs off the loop."""

import os
import re
import shlex
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..sessions import places
from ..shell_lines import reader
from ..shell_lines.git_syntax import Arguments, GitCall, split_git
from ..shell_lines.steps import UNKNOWN, Line, Step
from . import git, git_effects, paths
from .git import Change

# Git ignores an alias that has the name of one of its own commands, so these need no look.
_HARMLESS = """blame branch cat-file clone config describe diff fetch grep help init log ls-files ls-remote ls-tree
merge-base push reflog remote rev-list rev-parse shortlog show show-ref status tag version""".split()  # noqa: SIM905
_MAX_ALIASES = 16


class Hazard(NamedTuple):
    kind: str
    workspace: str
    changes: frozenset[Change]
    included: list[str]
    """Patterns as git has them, where `*` crosses folders. With none, it is the whole workspace."""
    excluded: list[str]

    def reaches(self, path: str) -> bool:
        def matches(pattern: str) -> bool:
            return pattern in (paths.WHOLE, path) or path.startswith(f"{pattern}/") or fnmatchcase(path, pattern)

        return (not self.included or any(map(matches, self.included))) and not any(map(matches, self.excluded))


class Forecast:
    def __init__(self, line: str, directory: str, workspace: str) -> None:
        self.line: Line = reader.read(line, directory)
        self.hazards: list[Hazard] = []
        self.written: list[str] = []
        self.removed: list[str] = []
        self.problem = self.line.problem
        self._workspace = workspace
        self._aliases = 0
        self._steps(self.line.steps)

    def _steps(self, steps: list[Step]) -> None:
        for step in steps:
            self._files(step, "written", step.outputs)
            if step.program == "git" and not step.is_wrapper:
                self._git(split_git(step))
            elif not step.is_wrapper:
                self._file_command(step)

    def _file_command(self, step: Step) -> None:
        given = Arguments(step.argv[1:], {"sed": "-e -f --expression", "truncate": "-s -r"}.get(step.program, ""))
        match step.program:
            case "rm" | "unlink" | "shred":
                self._files(step, "removed", given.paths)
            case "tee" | "truncate":
                self._files(step, "written", given.paths)
            case "sed" if given.has("-i", "--in-place"):
                self._files(step, "written", given.paths[not given.has("-e", "-f", "--expression") :])
            case "cp" | "mv" | "install" if len(given.paths) > 1:
                *sources, target = given.paths
                into = os.path.isdir(os.path.join(step.directory, target.replace(UNKNOWN, "?")))
                names = [os.path.join(target, os.path.basename(each.rstrip("/"))) for each in sources]
                self._files(step, "written", (names if into else [target]) + sources * (step.program == "mv"))

    def _files(self, step: Step, how: str, words: list[str] | tuple[str, ...]) -> None:
        for path in (os.path.join(step.directory, word) for word in words if word and UNKNOWN not in word):
            if how == "written":
                self.written.append(path)
            elif not os.path.islink(path):  # Removing a link leaves what it points to.
                self.removed.append(path)
                self._remove(os.path.realpath(path))

    def _remove(self, real: str) -> None:
        place = places.locate(real if os.path.isdir(real) else os.path.dirname(real))
        workspace = place.workspace if place.git_directory else self._workspace
        if f"{workspace}/".startswith(f"{real.rstrip('/')}/"):
            self.hazards.append(Hazard("discard", workspace, git.UNCOMMITTED, [], []))
        elif real.startswith(f"{workspace}/"):
            literal = re.sub(r"([*?\[])", r"[\1]", paths.relative(real, workspace))
            self.hazards.append(
                Hazard("discard", workspace, git.UNCOMMITTED, [literal, paths.relative(real, workspace)], [])
            )

    def _git(self, call: GitCall) -> None:
        place, directory = places.locate(call.directory), os.path.realpath(call.directory)
        if not place.git_directory or call.command in ("", *_HARMLESS):
            return
        if UNKNOWN in call.command:
            self.problem = "which git command it runs is known only when it runs"
        elif call.command == "worktree":
            given = Arguments(call.arguments)
            if given.operands[:1] == ["remove"] and given.has("-f", "--force"):
                self._files(Step((), directory, {}), "removed", given.paths[1:])
        elif call.command not in git_effects.RULES:
            self._alias(call, place.workspace)
        else:
            for effect in git_effects.effects(call.command, call.arguments, lambda word: _is_commit(directory, word)):
                included, excluded = _patterns(effect.pathspecs or [], directory, place.workspace)
                self.hazards.append(Hazard(effect.kind, place.workspace, effect.changes, included, excluded))

    def _alias(self, call: GitCall, workspace: str) -> None:
        self._aliases += 1
        if self._aliases > _MAX_ALIASES:
            self.problem = "it has too many git aliases"
        elif meaning := call.aliases.get(call.command) or git.ask(
            workspace, "config", "--get", f"alias.{call.command}"
        ):
            in_shell = meaning.startswith("!")
            text = f"{meaning.strip()[1:] if in_shell else 'git ' + meaning.strip()} {shlex.join(call.arguments)}"
            line = reader.read(text, workspace if in_shell else call.directory)
            self.problem = self.problem or line.problem
            self._steps(line.steps)


def _is_commit(directory: str, word: str) -> bool:
    """A word that names neither a commit nor a file may be a remote's branch, or one that the line makes."""
    if word in ("-", "HEAD"):
        return True
    if word.startswith(":") or word in (".", ".."):
        return False
    if git.commit_of(directory, word):
        return True
    return not (
        paths.is_many(word)
        or os.path.lexists(os.path.join(directory, word))
        or git.ask(directory, "ls-files", "--", word)
    )


def _patterns(pathspecs: list[str], directory: str, workspace: str) -> tuple[list[str], list[str]]:
    """Pathspecs, as gitglossary(7) has them, relative to the workspace. What cannot be known reaches everything."""
    included, excluded = [], []
    for pathspec in pathspecs:
        magic = re.match(r":\(([^)]*)\)|:([/!^]*):?|", pathspec)
        assert magic
        signs = {*(magic[1] or "").split(","), *(magic[2] or "")} - {""}
        start = workspace if signs & {"top", "/"} else directory
        full = os.path.normpath(os.path.join(start, pathspec[magic.end() :].replace(UNKNOWN, "*")))
        full = os.path.join(os.path.realpath(os.path.dirname(full)), os.path.basename(full)).replace("/**/", "/*")
        is_understood = signs <= {"top", "/", "exclude", "!", "^", "literal", "glob"} and UNKNOWN not in pathspec
        pattern = paths.relative(full, workspace) if f"{full}/".startswith(f"{workspace}/") else paths.WHOLE
        if not signs & {"exclude", "!", "^"}:
            included.append(pattern if is_understood else paths.WHOLE)
        elif is_understood and "glob" not in signs:
            excluded.append(pattern)
    return included, excluded
