"""The files that no mode, rule or answer opens to an agent."""

import functools
import os
import re
from collections.abc import Iterator, Sequence

from ...peers.protocol import credentials
from ..text.shell_lines.steps import UNKNOWN, Line
from .bare_names import without_bare_names

_CREDENTIALS = (*credentials.IN_THE_USERS_HOME, "/etc/shadow", "/etc/sudoers")
_START_UP = (
    ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile .zshrc .zlogin .zlogout "
    ".kshrc .cshrc .tcshrc .login .config/fish /etc/profile /etc/profile.d /etc/bash.bashrc /etc/bashrc /etc/zsh "
    "/etc/zshrc /etc/zshenv /etc/zprofile"
)
_SECRET_ANYWHERE = re.compile(rf"{credentials.ANYWHERE.pattern}|^/proc/.+/environ$")
_PUNCTUATION = re.compile(r"""['"`=(),:@<>;|&\n\0]""")
_MAX_DIRECTORIES = 8
_A_CREDENTIAL, _ROOSTS_OWN = "a credential file", "Roost's own configuration"


def _as_folder(path: str) -> str:
    """Without case, as macOS compares names."""
    return os.path.join(path.lower(), "")


def is_inside(path: str, folder: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(os.path.join(os.path.realpath(folder), ""))


def _spellings(path: str) -> set[str]:
    return {os.path.normpath(path), os.path.realpath(path)}


class Floor:
    def __init__(self, home: str, config: str | None) -> None:
        self._home, self._config, self._user = home, config, os.path.expanduser("~")

    @functools.cached_property
    def _places(self) -> dict[str, tuple[str, ...]]:
        listed: dict[str, Sequence[str]] = {
            _A_CREDENTIAL: _CREDENTIALS,
            "a shell's start-up file": _START_UP.split(),
        }
        listed[_ROOSTS_OWN] = [self._config or f"{self._home}/config.toml", f"{self._home}/.env"]
        return {
            what: tuple(_as_folder(each) for name in names for each in _spellings(os.path.join(self._user, name)))
            for what, names in listed.items()
        }

    def refusal(self, path: str, *, only_reads: bool) -> str | None:
        """It covers a path as it is written, and where its links lead."""
        what = next(filter(None, (self._what(each, only_reads) for each in _spellings(path))), None)
        return what and f"{os.path.normpath(path)} is {what}, which no mode, rule or answer opens"

    def _what(self, path: str, only_reads: bool) -> str | None:
        folder, home = _as_folder(path), _as_folder(self._home)
        if what := next((what for what, places in self._places.items() if folder.startswith(places)), None):
            return what
        # A folder called .env is usually a Python environment.
        if _SECRET_ANYWHERE.search(path.lower()) and not os.path.isdir(path):
            return _A_CREDENTIAL
        if folder.startswith(home):
            folder = re.sub(r"^/\.roost/worktrees/[^/]+", "", f"/.roost/{folder.removeprefix(home)}")
        is_own = re.search(r"/\.roost/(?!skills/|extensions/)" if only_reads else r"/\.roost/", folder)
        return _ROOSTS_OWN if is_own else None

    def refusal_of_line(self, text: str, line: Line, directory: str) -> str | None:
        """By what it visibly names, in a word or inside one. What it computes is out of sight."""
        steps, bare_names = without_bare_names(text, line)
        steps = [step._replace(directory=directory) if UNKNOWN in step.directory else step for step in steps]
        directories = list(dict.fromkeys([directory, *(step.directory for step in steps)]))
        named = [*directories]
        for step in steps:
            words = [*step.argv, *step.inputs, *step.outputs, *step.env.values()]
            named += [self._located(word, step.directory) for word in words if word and UNKNOWN not in word]
        pieces = {piece for step in steps for word in step.argv for piece in _pieces(word)}
        pieces |= {*_pieces(text)} - bare_names
        for piece in sorted(pieces):
            paths = (self._located(piece, each) for each in directories[:_MAX_DIRECTORIES])
            named += [path for path in paths if piece.startswith(("/", "~", "$")) or os.path.lexists(path)]
        return next(filter(None, (self.refusal(path, only_reads=False) for path in dict.fromkeys(named))), None)

    def _located(self, word: str, directory: str) -> str:
        word = re.sub(r"^\$\{?(ROOST_)?HOME\b\}?", lambda found: self._home if found[1] else self._user, word)
        return os.path.join(directory, os.path.expanduser(word))


def _pieces(text: str) -> Iterator[str]:
    """A bare name among other words is taken for prose, as in a commit's message."""
    for between in (*_PUNCTUATION.split(text), *_PUNCTUATION.split(re.sub(r"""['"\\]""", "", text))):
        yield from filter(None, (between.strip(), *(word for word in between.split() if re.search("/|^[$~]", word))))
    yield from re.findall(r"<\s*([^\s<>;|&()\0]+)", text)
