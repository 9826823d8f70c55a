"""What each git command can do to uncommitted work. A command that is not here does nothing to it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ..text.shell_lines.git_syntax import Arguments
from ..text.shell_lines.steps import UNKNOWN
from .git import ANY, TRACKED, UNCOMMITTED, Change

_STAGED = frozenset[Change]({"staged"})
_UNSTAGED = frozenset[Change]({"unstaged"})
_UNTRACKED = frozenset[Change]({"untracked"})
_IGNORED = frozenset[Change]({"ignored"})
_STASHED = frozenset[Change]({"stashed"})
_NONE = frozenset[Change]()


class Effect(NamedTuple):
    kind: Literal["discard", "sweep", "head", "unstash", "commit", "unstage"]
    changes: frozenset[Change] = UNCOMMITTED
    pathspecs: list[str] | None = None
    """With none, it is the whole workspace."""
    source: str | None = None
    """It reaches only the files that this commit adds, or for stashed changes those in this stash."""
    takes_checkouts: bool = False
    """It removes the untracked repositories and worktrees in what it reaches."""
    in_submodules: frozenset[Change] = _NONE
    """What it does this to in the submodules that it reaches, and in theirs."""


IsCommit = Callable[[str], bool]
_MOVE = Effect("head")
_WIPE = Effect("discard", TRACKED)


def _pathspecs(given: Arguments, paths: list[str]) -> list[str]:
    return [UNKNOWN] if given.has("--pathspec-from-file") else paths


def _overwrite(commit: str | None, paths: list[str] | None = None, *, forced: bool = True) -> list[Effect]:
    """A commit's files replace those that git does not track. Git spares untracked ones unless it is forced."""
    if commit in (None, "HEAD", "@"):
        return []
    return [
        Effect("discard", _IGNORED | (_UNTRACKED if forced else _NONE), paths, "@{-1}" if commit == "-" else commit)
    ]


def _split(given: Arguments, is_commit: IsCommit) -> tuple[str | None, list[str]]:
    """For `[COMMIT] [--] [PATH...]`. A word that cannot be known is taken for a path, which is the worse case."""
    first = given.operands[0] if given.operands else None
    if first and (given.after_dashes is not None or (UNKNOWN not in first and is_commit(first))):
        return first, _pathspecs(given, given.paths[1:])
    return None, _pathspecs(given, given.paths)


def _reset(given: Arguments, is_commit: IsCommit) -> list[Effect]:
    if given.has("--hard", "--soft", "--merge", "--keep"):
        commit, paths = next(iter(given.operands), None), []
    else:
        commit, paths = _split(given, is_commit)
    moves = [_MOVE] if commit not in (None, "HEAD", "@") and not any(UNKNOWN not in path for path in paths) else []
    if given.has("--hard"):
        return [_WIPE, *_overwrite(commit), *moves]
    if given.has("--merge", "--keep"):
        return [Effect("discard" if given.has("--merge") else "unstage", _STAGED), *moves]
    return moves if given.has("--soft") else [Effect("unstage", _STAGED, paths), *moves]


def _checkout(given: Arguments, is_commit: IsCommit) -> list[Effect]:
    if not given.has("-b", "-B", "--orphan", "--detach", "-t", "--track"):
        commit, paths = _split(given, is_commit)
        if paths or given.has("-p", "--patch"):
            return [Effect("discard", TRACKED if commit else _UNSTAGED, paths), *_overwrite(commit, paths)]
        if commit in (None, "HEAD"):
            return [_WIPE] * given.has("-f", "--force")
    return _switch(given, is_commit)


def _switch(given: Arguments, _: IsCommit) -> list[Effect]:
    forced = given.has("-f", "--force", "--discard-changes")
    return [*([_WIPE] * forced), *_overwrite(next(iter(given.operands), None), forced=forced), _MOVE]


def _restore(given: Arguments, _: IsCommit) -> list[Effect]:
    paths, source, staged = _pathspecs(given, given.paths), given.value("-s", "--source"), given.has("-S", "--staged")
    if staged and not given.has("-W", "--worktree"):
        return [Effect("unstage", _STAGED, paths)]
    return [Effect("discard", TRACKED if source or staged else _UNSTAGED, paths), *_overwrite(source, paths)]


def _clean(given: Arguments, _: IsCommit) -> list[Effect]:
    changes = _IGNORED if given.has("-X") else _UNTRACKED | _IGNORED if given.has("-x") else _UNTRACKED
    return [Effect("discard", changes, given.paths or ["."], takes_checkouts=given.times("-f", "--force") > 1)]


def _stash(given: Arguments, _: IsCommit) -> list[Effect]:
    action = next(iter(given.operands), "push")
    if action in ("pop", "apply", "branch"):
        return [Effect("unstash")]
    if action in ("drop", "clear"):
        return [Effect("discard", _STASHED, source=[*given.operands, "0"][1] if action == "drop" else None)]
    if action in ("list", "show", "create", "store", "export", "import"):
        return []
    changes = ANY if given.has("-a", "--all") else UNCOMMITTED if given.has("-u", "--include-untracked") else TRACKED
    paths = [] if action == "save" else _pathspecs(given, given.paths[action in given.operands :])
    return [Effect("discard", _STAGED if given.has("-S", "--staged") else changes, paths)]


def _add(given: Arguments, _: IsCommit) -> list[Effect]:
    paths, only_tracked = _pathspecs(given, given.paths), given.has("-u", "--update", "-p", "--patch")
    changes = (
        _UNSTAGED if only_tracked else _UNSTAGED | _UNTRACKED | (_IGNORED if given.has("-f", "--force") else _NONE)
    )
    return [Effect("sweep", changes, paths)] if paths or only_tracked or given.has("-A", "--all") else []


def _commit(given: Arguments, _: IsCommit) -> list[Effect]:
    paths = _pathspecs(given, given.paths)
    sweeps = [Effect("sweep", TRACKED, paths)] if paths or given.has("-a", "--all") else []
    if not paths or given.has("-i", "--include"):
        sweeps.append(Effect("sweep", _STAGED))
    return [*sweeps, _MOVE if given.has("--amend") else Effect("commit", _NONE)]


def _rm(given: Arguments, _: IsCommit) -> list[Effect]:
    forced = given.has("-f", "--force") and not given.has("--cached")
    paths = _pathspecs(given, given.paths)
    if forced:
        return [Effect("discard", TRACKED, paths, in_submodules=ANY)]
    return [Effect(kind, TRACKED, paths) for kind in ("sweep", "unstage")]


def _submodule(given: Arguments, _: IsCommit) -> list[Effect]:
    """Without force, git leaves a submodule that has changes, but ignored files do not count as changes."""
    action, paths, forced = given.operands[:1], given.paths[1:], given.has("-f", "--force")
    if action == ["deinit"]:
        return [Effect("discard", _NONE, paths, in_submodules=ANY if forced else _IGNORED)]
    if action != ["update"]:
        return []
    moves = Effect("head", _NONE, paths, in_submodules=UNCOMMITTED)
    return [Effect("discard", _NONE, paths, in_submodules=TRACKED), moves] if forced else [moves]


def _mv(given: Arguments, _: IsCommit) -> list[Effect]:
    *sources, target = given.paths or [""]
    forced = given.has("-f", "--force")
    return [Effect("sweep", TRACKED, sources), *([Effect("discard", ANY, [target])] * forced)]


def _apply(given: Arguments, _: IsCommit) -> list[Effect]:
    """`git diff | git apply -R` is a checkout by another name."""
    is_piped = given.paths in ([], ["-"]) and not given.has("--cached", "--check", "--stat", "--numstat")
    return [_WIPE] * (is_piped and given.has("-R", "--reverse"))


def _integrate(given: Arguments, _: IsCommit) -> list[Effect]:
    if given.has("--quit", "--edit-todo", "--show-current-patch"):
        return []
    return [*([_WIPE] * given.has("--abort", "--skip", "--autostash")), _MOVE]


def _plumbing(given: Arguments, _: IsCommit) -> list[Effect]:
    return [_MOVE] if given.operands[:1] == ["HEAD"] and len(given.operands) > 1 else []


class Rule(NamedTuple):
    effects: Callable[[Arguments, IsCommit], list[Effect]]
    takes_value: str = ""
    dry_run: str = "--dry-run"


_COMMIT_VALUES = "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer --template --cleanup"
RULES = {
    "reset": Rule(_reset),
    "checkout": Rule(_checkout, "-b -B --orphan --conflict"),
    "switch": Rule(_switch, "-c -C --create --force-create --orphan"),
    "restore": Rule(_restore, "-s --source"),
    "clean": Rule(_clean, "-e --exclude", "-n --dry-run"),
    "stash": Rule(_stash, "-m --message"),
    "add": Rule(_add, dry_run="-n --dry-run"),
    "stage": Rule(_add, dry_run="-n --dry-run"),
    "commit": Rule(_commit, _COMMIT_VALUES),
    "rm": Rule(_rm, dry_run="-n --dry-run"),
    "mv": Rule(_mv, dry_run="-n --dry-run"),
    "apply": Rule(_apply),
    "submodule": Rule(_submodule, "-j --jobs --depth --reference --filter"),
    **dict.fromkeys(("merge", "rebase", "pull", "cherry-pick", "revert", "am"), Rule(_integrate, "-m -s -X")),
    "bisect": Rule(lambda given, _: [] if given.operands[:1] in ([], ["log"], ["view"], ["visualize"]) else [_MOVE]),
    "read-tree": Rule(lambda given, _: [_WIPE] * (given.has("-u") and given.has("--reset")), dry_run="-n --dry-run"),
    "checkout-index": Rule(lambda given, _: [Effect("discard", _UNSTAGED, given.paths)] * given.has("-f", "--force")),
    "update-ref": Rule(_plumbing, "-m"),
    "symbolic-ref": Rule(_plumbing, "-m"),
}


def effects(command: str, arguments: tuple[str, ...], is_commit: IsCommit) -> list[Effect]:
    rule = RULES[command]
    given = Arguments(arguments, rule.takes_value)
    return [] if given.has("-h", "--help", *rule.dry_run.split()) else rule.effects(given, is_commit)
