"""What a shell line would do to files, whoever's they are. This asks git and the disk, so it runs off the loop."""

import bisect
import functools
import glob
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeVar

from ..sessions import places
from ..shell_lines import find_syntax, reader
from ..shell_lines.git_syntax import ONLY_READ, Arguments, GitCall, split_git
from ..shell_lines.steps import MAX_PATH_CHARACTERS, UNKNOWN, Line, Step, Unreadable
from . import git, git_effects, paths, pathspecs, patterns
from .git import Change
from .patterns import Comparer

# Git ignores an alias that has the name of one of its own commands, so these need no look.
_HARMLESS = (*ONLY_READ, "branch", "clone", "config", "fetch", "help", "init", "push", "reflog", "remote", "tag")
FILE_PROGRAMS = ("rm", "unlink", "shred", "tee", "truncate", "sed", "cp", "mv", "install", "find")
"""Those that `_file_command` knows."""
_MAX_ALIASES = 16
_MAX_GIT_QUESTIONS = 100
_MAX_INDEX_CHANGES = 16

T = TypeVar("T")


class Hazard(NamedTuple):
    kind: str
    workspace: str
    changes: frozenset[Change]
    included: tuple[str, ...]
    """Patterns as git has them, where `*` crosses folders. With none, it is the whole workspace."""
    excluded: tuple[str, ...] = ()
    only: frozenset[str] | None = None
    """It reaches no files but these."""
    after: "Hazard | None" = None
    """It reaches only what this earlier step staged or unstaged."""
    takes_checkouts: bool = False
    """It also removes the worktrees that are nested in what it reaches."""

    def reaches(self, path: str) -> bool:
        def matches(pattern: str) -> bool:
            return pattern in (patterns.WHOLE, path) or path.startswith(f"{pattern}/") or fnmatchcase(path, pattern)

        if (self.only is not None and path not in self.only) or (self.after and not self.after.reaches(path)):
            return False
        return (not self.included or any(map(matches, self.included))) and not any(map(matches, self.excluded))

    def among(self, paths_in_order: list[str], comparer: Comparer) -> Iterator[str]:
        """Those that it reaches. A pattern is tried only on the paths that begin as it does."""
        by_start = defaultdict(list)
        for pattern in self.included or [patterns.WHOLE]:
            by_start[patterns.stem(pattern)].append(pattern)
        for start, same in by_start.items():
            first = bisect.bisect_left(paths_in_order, start)
            end = bisect.bisect_left(paths_in_order, start + patterns.LAST_CHARACTER, first)
            others = self.excluded + (self.after.included + self.after.excluded if self.after else ())
            comparer.spend(glances=(end - first) * (len(same) + len(others)) * 10)
            yield from filter(self._replace(included=tuple(same)).reaches, paths_in_order[first:end])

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
        self._aliases = self._questions = self._paths = self._parts = 0
        self._index_changes: list[Hazard] = []
        try:
            self._steps(self.line.steps)
        except Unreadable as error:
            self.problem = str(error)
        self.hazards = list(dict.fromkeys(self.hazards))

    def _count(self, words: Sequence[str], directory: str) -> None:
        if len(directory) + max(map(len, words), default=0) > MAX_PATH_CHARACTERS:
            raise Unreadable(f"it names a path of over {MAX_PATH_CHARACTERS:,} characters")
        self._paths += len(words)
        self._parts += sum(directory.count("/") + word.count("/") + 1 for word in words)
        if self._paths > paths.MAX_PATHS or self._parts > paths.MAX_PARTS:
            raise Unreadable(f"it names more than {paths.MAX_PATHS:,} paths, or {paths.MAX_PARTS:,} parts of them")

    def _ask_git(self, question: Callable[..., T], *arguments: object) -> T:
        self._questions += 1
        if self._questions > _MAX_GIT_QUESTIONS:
            raise Unreadable(f"it names more than {_MAX_GIT_QUESTIONS} commits and stashes")
        return question(*arguments)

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
            case "find" if removal := find_syntax.removal(step.argv[1:]):
                for start in (os.path.join(step.directory, each) for each in removal.starts if UNKNOWN not in each):
                    self._count([start] * len(removal.patterns), "")
                    self._remove_matching(os.path.realpath(start), removal.patterns)
            case "tee" | "truncate":
                self._files(step, "written", given.paths)
            case "sed" if given.has("-i", "--in-place"):
                self._files(step, "written", given.paths[not given.has("-e", "-f", "--expression") :])
            case "cp" | "mv" | "install" if len(given.paths) > 1:
                *sources, target = given.paths
                into = os.path.isdir(os.path.join(step.directory, target.replace(UNKNOWN, "?")))
                names = [os.path.join(target, os.path.basename(each.rstrip("/"))) for each in sources]
                self._files(step, "written", (names if into else [target]) + sources * (step.program == "mv"))

    def _files(self, step: Step, how: str, words: Sequence[str]) -> None:
        for path in (os.path.join(step.directory, word) for word in words if word and UNKNOWN not in word):
            self._count([path], "")
            if how == "written":
                self.written.append(path)
            elif not (os.path.islink(path) or (patterns.is_many(path) and not os.path.exists(path))):
                # Removing a link leaves what it points to, and a pattern that is left here has matched nothing.
                self.removed.append(path)
                self._remove(os.path.realpath(path))

    def _workspace_of(self, real: str) -> str:
        place = places.locate(real if os.path.isdir(real) else os.path.dirname(real))
        return place.workspace if place.git_directory else self._workspace

    def _remove_matching(self, real: str, ends: list[str]) -> None:
        workspace = self._workspace_of(real)
        if any(fnmatchcase(os.path.basename(real), end) for end in ends if end == "*" or f"{end}/*" in ends):
            self._remove(real)
        elif ends and os.path.commonpath([real, workspace]) in (real, workspace):
            start = f"{glob.escape(paths.relative(real, workspace))}/" if len(real) > len(workspace) else ""
            included = tuple(f"{start}{between}{end}" for end in ends for between in ("", "*/"))
            self.hazards.append(Hazard("discard", workspace, git.UNCOMMITTED, included))

    def _remove(self, real: str) -> None:
        workspace = self._workspace_of(real)
        if f"{workspace}/".startswith(f"{real.rstrip('/')}/"):
            self.hazards.append(Hazard("discard", workspace, git.UNCOMMITTED, (), takes_checkouts=True))
        elif real.startswith(f"{workspace}/"):
            literal = glob.escape(paths.relative(real, workspace))
            self.hazards.append(
                Hazard("discard", workspace, git.UNCOMMITTED, (literal, f"{literal}/*"), takes_checkouts=True)
            )

    def _git(self, call: GitCall) -> None:
        self._count([""], call.directory)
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
            is_commit = functools.partial(self._ask_git, pathspecs.is_commit, directory)
            for effect in git_effects.effects(call.command, call.arguments, is_commit):
                self._add(self._hazard(effect, directory, place.workspace))

    def _hazard(self, effect: git_effects.Effect, directory: str, workspace: str) -> Hazard:
        self._count(effect.pathspecs or [], directory)
        included, excluded = pathspecs.reach(effect.pathspecs or [], directory, workspace)
        source, only = None if UNKNOWN in (effect.source or "") else effect.source, None
        if source or "stashed" in effect.changes:
            only = self._ask_git(git.stashed if "stashed" in effect.changes else git.added_by, workspace, source)
        return Hazard(effect.kind, workspace, effect.changes, included, excluded, only, None, effect.takes_checkouts)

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
            self.problem = f"it has more than {_MAX_ALIASES} git aliases"
        elif meaning := call.aliases.get(call.command) or git.ask(
            workspace, "config", "--get", f"alias.{call.command}"
        ):
            in_shell = meaning.startswith("!")
            text = f"{meaning.strip()[1:] if in_shell else 'git ' + meaning.strip()} {shlex.join(call.arguments)}"
            line = reader.read(text, workspace if in_shell else call.directory)
            self.problem = self.problem or line.problem
            self._steps(line.steps)
