"""What a shell line would do to files, whoever's they are. This asks git and the disk, so it runs off the loop."""

import bisect
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..sessions import places
from ..shell_lines import reader
from ..shell_lines.git_syntax import ONLY_READ, Arguments, GitCall, split_git
from ..shell_lines.steps import UNKNOWN, Line, Step
from . import git, git_effects, paths
from .git import Change

# Git ignores an alias that has the name of one of its own commands, so these need no look.
_HARMLESS = (*ONLY_READ, "branch", "clone", "config", "fetch", "help", "init", "push", "reflog", "remote", "tag")
FILE_PROGRAMS = ("rm", "unlink", "shred", "tee", "truncate", "sed", "cp", "mv", "install")
"""Those that `_file_command` knows."""
_MAX_ALIASES = 16
_MAX_INDEX_CHANGES = 16


class Hazard(NamedTuple):
    kind: str
    workspace: str
    changes: frozenset[Change]
    included: list[str]
    """Patterns as git has them, where `*` crosses folders. With none, it is the whole workspace."""
    excluded: list[str]
    only: frozenset[str] | None = None
    """It reaches no files but these."""
    after: "Hazard | None" = None
    """It reaches only what this earlier step staged or unstaged."""
    takes_checkouts: bool = False
    """It also removes the worktrees that are nested in what it reaches."""

    def reaches(self, path: str) -> bool:
        def matches(pattern: str) -> bool:
            return pattern in (paths.WHOLE, path) or path.startswith(f"{pattern}/") or fnmatchcase(path, pattern)

        if (self.only is not None and path not in self.only) or (self.after and not self.after.reaches(path)):
            return False
        return (not self.included or any(map(matches, self.included))) and not any(map(matches, self.excluded))

    def among(self, paths_in_order: list[str]) -> Iterator[str]:
        """Those that it reaches. A pattern is tried only on the paths that begin as it does."""
        by_start = defaultdict(list)
        for pattern in self.included or [paths.WHOLE]:
            by_start[paths.stem(pattern)].append(pattern)
        for start, patterns in by_start.items():
            first = bisect.bisect_left(paths_in_order, start)
            end = bisect.bisect_left(paths_in_order, start + paths.LAST_CHARACTER, first)
            yield from filter(self._replace(included=patterns).reaches, paths_in_order[first:end])

    def removes(self, checkout: str) -> bool:
        return checkout.startswith(f"{self.workspace}/") and self.reaches(paths.relative(checkout, self.workspace))


class Forecast:
    def __init__(self, line: str, directory: str, workspace: str) -> None:
        self.line: Line = reader.read(line, directory)
        self.hazards: list[Hazard] = []
        self.written: list[str] = []
        self.removed: list[str] = []
        self.problem = self.line.problem
        self._workspace = workspace
        self._aliases = 0
        self._index_changes: list[Hazard] = []
        self._steps(self.line.steps)
        self.hazards = list({repr(hazard): hazard for hazard in self.hazards}.values())

    def _steps(self, steps: list[Step]) -> None:
        for step in steps:
            self._files(step, "written", step.outputs)
            if step.program == "git" and not step.is_wrapper:
                self._git(split_git(step))
            elif step.program in FILE_PROGRAMS and not step.is_wrapper:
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
            elif not (os.path.islink(path) or (paths.is_many(path) and not os.path.exists(path))):
                # Removing a link leaves what it points to, and a pattern that is left here has matched nothing.
                self.removed.append(path)
                self._remove(os.path.realpath(path))

    def _remove(self, real: str) -> None:
        place = places.locate(real if os.path.isdir(real) else os.path.dirname(real))
        workspace = place.workspace if place.git_directory else self._workspace
        if f"{workspace}/".startswith(f"{real.rstrip('/')}/"):
            self.hazards.append(Hazard("discard", workspace, git.UNCOMMITTED, [], [], takes_checkouts=True))
        elif real.startswith(f"{workspace}/"):
            literal = re.sub(r"([*?\[])", r"[\1]", paths.relative(real, workspace))
            self.hazards.append(
                Hazard("discard", workspace, git.UNCOMMITTED, [literal, f"{literal}/*"], [], takes_checkouts=True)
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
                only = _only(effect, place.workspace)
                self._add(
                    Hazard(
                        effect.kind,
                        place.workspace,
                        effect.changes,
                        included,
                        excluded,
                        only,
                        takes_checkouts=effect.takes_checkouts,
                    )
                )

    def _add(self, hazard: Hazard) -> None:
        """`git add -A && git stash` takes files that are untracked now, and `git reset && git clean` staged ones."""
        if hazard.kind != "unstage":
            self.hazards.append(hazard)
        if hazard.kind in ("sweep", "unstage"):
            self._index_changes.append(hazard)
        for earlier in self._index_changes[-_MAX_INDEX_CHANGES:] if hazard.kind == "discard" else ():
            leaves = {"staged"} if earlier.kind == "sweep" else {"unstaged", "untracked"}
            if earlier.workspace == hazard.workspace and hazard.changes & leaves:
                self.hazards.append(hazard._replace(changes=earlier.changes, after=earlier))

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


def _only(effect: git_effects.Effect, workspace: str) -> frozenset[str] | None:
    source = None if UNKNOWN in (effect.source or "") else effect.source
    if "stashed" in effect.changes:
        return git.stashed(workspace, source)
    return git.added_by(workspace, source) if source else None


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
