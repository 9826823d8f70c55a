"""Whether a deny rule covers a command, however that command orders, bundles or spells its options."""

import functools
import itertools
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..text.rules.rule import ANY, Rule
from ..text.rules.spelling import has_operators, words_of
from ..text.shell_lines import file_commands
from ..text.shell_lines.git_syntax import split_git
from ..text.shell_lines.steps import UNKNOWN, Step
from . import command_rules

_SAME_OPTIONS = {
    "rm": "-r -R --recursive, -f --force",
    "cp": "-r -R --recursive, -f --force",
    "mv": "-f --force",
    "chmod": "-R --recursive",
    "chown": "-R --recursive",
    "sed": "-i --in-place",
    "curl": "-X --request, -d --data, -k --insecure, -T --upload-file",
    "kubectl": "-n --namespace, -A --all-namespaces",
    "docker": "-f --force, -a --all",
    "npm": "-g --global, -f --force",
    "git": "-f --force",
    "git add": "-A --all",
    "git branch": "-d --delete, -m --move",
    "git commit": "-n --no-verify, -a --all, -m --message, -F --file",
    "git push": "-d --delete",
    "git stash": "-u --include-untracked",
    "git tag": "-d --delete",
}
_SHORTHANDS = {"git branch": {"-D": ("-d", "-f"), "-M": ("-m", "-f")}}
_VALUE_LETTERS = {"git commit": "mFCct", "git push": "o", "git clean": "e", "curl": "XdHoTuAeF", "kubectl": "nofl"}
"""In a bundle, what follows one of these is its value."""
_TAKE_ABBREVIATIONS = ("git", "rm", "cp", "mv", "chmod", "chown", "sed")
_WITHOUT_BUNDLES = ("find", "java", "go", "gcc", "clang", "terraform", "tofu", "openssl", "ffmpeg", "xcodebuild")
"""Their long options have one dash."""


class _Option(NamedTuple):
    name: str
    value: str | None
    """What is attached to it, or else the next word, which may be its value."""
    is_attached: bool


class _Syntax:
    """How one command's options are written."""

    def __init__(self, step: Step) -> None:
        self._program = step.program
        command = f"git {split_git(step).command}" if step.program == "git" else step.program
        groups = (group.split() for key in {command, step.program} for group in _SAME_OPTIONS.get(key, "").split(","))
        self._same = {name: group for group in groups for name in group}
        self._shorthands, self._value_letters = _SHORTHANDS.get(command, {}), _VALUE_LETTERS.get(command, "")
        self._is_push = command == "git push"

    def split(self, word: str, following: str | None) -> Iterator[_Option]:
        """The options in one word."""
        name, equals, value = word.partition("=")
        if word.startswith("--") or word[1:].isdigit() or self._program in _WITHOUT_BUNDLES:
            name = f"-{name.lstrip('-')}" if self._program in _WITHOUT_BUNDLES else name
            yield _Option(name, value if equals else following, bool(equals))
            return
        for place, letter in enumerate(word[1:], 2):
            rest = word[place:].removeprefix("=")
            takes_rest = letter in self._value_letters or not rest[:1].isalnum()
            for each in self._shorthands.get(f"-{letter}", (f"-{letter}",)):
                yield _Option(each, rest or following, bool(rest) and takes_rest)
            if takes_rest:
                break

    def options(self, words: tuple[str, ...]) -> list[_Option]:
        """Those after `--` count too, since many programs hand them on."""
        found = []
        for word, following in itertools.zip_longest(words, words[1:]):
            if _is_option(word):
                found += self.split(word, following)
            elif self._is_push and word.startswith(("+", ":")):
                # These refspecs force and delete without an option.
                found.append(_Option("-f" if word.startswith("+") else "-d", None, is_attached=False))
        return list(dict.fromkeys(found))

    def may_be_any_option(self, word: str, previous: str) -> bool:
        """Whether a word that is known only at run time could be an option, and not the value of the one before it."""
        if not word.lstrip("-").startswith(UNKNOWN):
            return False
        if not _is_option(previous) or previous == "--":
            return True
        last = list(self.split(previous, None))[-1]
        names = self._same.get(last.name, [last.name]) if last.value is None else []
        return not any(len(name) == 2 and name[1] in self._value_letters for name in names)

    def is_same(self, given: str, wanted: str) -> bool:
        if any(fnmatchcase(each, wanted) for each in self._same.get(given, [given])):
            return True
        is_cut_short = self._program in _TAKE_ABBREVIATIONS and len(given) > 2
        return is_cut_short and any(each.startswith(given) for each in self._same.get(wanted, [wanted]))


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _fits(given: str, wanted: str) -> bool:
    """A path also fits as `./build/` for `build`."""
    tidy = os.path.normpath(wanted) if wanted else wanted
    return given == wanted or fnmatchcase(given, wanted) or (bool(given) and fnmatchcase(os.path.normpath(given), tidy))


class _Pattern(NamedTuple):
    program: str
    words: tuple[str, ...]
    is_open: bool
    """More operands may follow its own. Another product's rule is exact unless it ends in `*` or is about an option."""


@functools.lru_cache(1024)
def _pattern(rule: Rule) -> _Pattern:
    program, *words = (re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", _home, word) for word in words_of(rule))
    is_open = rule.dialect == "roost" or rule.pattern.endswith(ANY) or any(map(_is_option, words))
    return _Pattern(program, tuple(words[:-1] if words[-1:] == [ANY] else words), is_open)


def _home(_: re.Match[str]) -> str:
    return os.path.expanduser("~")


def _program_names(step: Step) -> tuple[str, ...]:
    """`pip3.12` is also `pip3` and `pip`, and `pip` is also `pip3`."""
    name = step.program.lower()
    versioned = re.fullmatch(r"(python|pip)(3(\.\d+)?)?", name)
    return (name, versioned[1], f"{versioned[1]}3") if versioned else (name,)


def denies(rule: Rule, step: Step, *, at_worst: bool = False) -> bool:
    """With `at_worst`, a word that is known only at run time counts as any option."""
    if not step.argv or has_operators(rule.pattern):
        return False
    texts = (" ".join(step.argv), " ".join((step.program, *step.argv[1:])), command_rules.with_variables(step))
    if rule.dialect != "roost" and any(command_rules.fits_text(rule, text) for text in texts):
        return True
    pattern, given = _pattern(rule), step.argv[1:]
    is_named = any(fnmatchcase(name, pattern.program.lower()) for name in _program_names(step))
    if not (is_named or _fits(step.argv[0], pattern.program)):
        return False
    if rule.dialect == "roost" and not pattern.words and given in (("--version",), ("--help",)):
        return False
    may_be_any = at_worst and not step.search and any(map(_Syntax(step).may_be_any_option, given, step.argv))
    operands = _operands_left(pattern, step, has_every_option=may_be_any)
    return operands is not None and _has_operands(given, operands, pattern.is_open)


class _Operand(NamedTuple):
    glob: str
    may_come_later: bool
    """Other operands may come before it, as they may among the files of `rm`, but not before a subcommand."""


def _operands_left(pattern: _Pattern, step: Step, *, has_every_option: bool) -> list[_Operand] | None:
    """The rule's words that are neither options nor their values. None if the command lacks one of its options."""
    syntax = _Syntax(step)
    given, operands = syntax.options(step.argv[1:]), []
    may_come_later, values = step.program in file_commands.CHANGE_FILES, []
    for word in pattern.words:
        if not _is_option(word):
            if not any(_fits(value, word) for value in values):
                operands.append(_Operand(word, (may_come_later or "=" in word) and pattern.is_open))
            values = []
            continue
        may_come_later = True
        if has_every_option:
            continue
        same = _matching_options(word, given, syntax)
        if not same and not any(fnmatchcase(each, word) for each in step.argv[1:]):
            return None
        # The rule's next word may be this option's value, which goes wherever the option goes.
        values = [option.value for option in same if option.value is not None]
    return operands


def _matching_options(word: str, given: list[_Option], syntax: _Syntax) -> list[_Option]:
    """The command's options that match the last one in the rule's word, if it has all those in that word."""
    same = []
    for wanted in syntax.split(word if word.startswith("--") else word.rstrip(ANY), None):
        same = [option for option in given if syntax.is_same(option.name, wanted.name)]
        if wanted.is_attached:
            same = [option for option in same if option.value and _fits(option.value, wanted.value or "")]
        if not same:
            break
    return same


def _has_operands(arguments: tuple[str, ...], wanted: list[_Operand], is_open: bool) -> bool:
    """Options may come between them, and so may any word that could be an option's value."""
    matched, previous = {0}, ""
    for argument in arguments:
        if is_open and len(wanted) in matched:
            break
        may_be_skipped = argument.startswith(("-", "+")) or (previous.startswith("-") and "=" not in previous)
        waiting = [(count, wanted[count]) for count in matched if count < len(wanted)]
        advanced = {
            count + 1
            for count, operand in waiting
            if UNKNOWN in argument or _fits(argument, operand.glob) or _fits(argument.lstrip("+"), operand.glob)
        }
        staying = {count for count, operand in waiting if operand.may_come_later or operand.glob == ANY}
        matched, previous = advanced | (matched if may_be_skipped else staying), argument
    return len(wanted) in matched
