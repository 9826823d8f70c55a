"""The `.env` files that a line only names, as it does to have git ignore one, and never opens."""

import os
import re

from ...peers.protocol import credentials
from ..text.shell_lines.git_syntax import Arguments, split_git
from ..text.shell_lines.steps import Line, Step

_HANDS_TEXT_ON = re.compile(r"(?<!\|)\|(?!\|)|<<|[<>$]\(|`")
"""Through a pipe, a here-document or a substitution, a name can reach a command that opens it."""
_OPEN_NOTHING = ("echo", "printf", "ls", "stat", "test", "[")
_SEARCHES = ("grep", "egrep", "fgrep")
_PLAIN_FLAGS = re.compile(r"-[EFcilnqrsvwx]+")
_OPTIONS_FOR_NAMES = ("-r", "-f", "-q", "-v", "--cached", "--ignore-unmatch", "--error-unmatch", "--")


def without_bare_names(text: str, line: Line) -> tuple[list[Step], set[str]]:
    """The line's steps without the words that only name a `.env` file, and the names in those words."""
    if line.problem or _HANDS_TEXT_ON.search(text):
        return line.steps, set()
    steps, names = [], set()
    for step in line.steps:
        bare = {word for word in _unopened_words(step) if _env_names(word)}
        names.update(name for word in bare for name in _env_names(word))
        steps.append(step._replace(argv=tuple(word for word in step.argv if word not in bare)))
    return steps, names


def _env_names(word: str) -> list[str]:
    parts = re.split(r"\\n|\n", word.removeprefix("--exclude="))
    return [part for part in parts if credentials.is_env_file(os.path.basename(part))]


def _unopened_words(step: Step) -> list[str]:
    words = list(step.argv[1:])
    if step.program in _OPEN_NOTHING or (step.program == "git" and _git_takes_only_names(step)):
        return words
    if step.program not in _SEARCHES:
        return []
    given = Arguments(step.argv[1:])
    exclusions = [word for word in words if word.startswith("--exclude=")]
    # The first operand is the pattern, unless an option takes it as its value or brings a pattern of its own.
    has_plain_flags = all(_PLAIN_FLAGS.fullmatch(word) or word in exclusions for word in words if word.startswith("-"))
    pattern = given.paths[:1] if has_plain_flags else []
    return exclusions + [word for word in pattern if words.count(word) == 1]


def _git_takes_only_names(step: Step) -> bool:
    call = split_git(step)
    if call.settings or any(word.startswith("-") and word not in _OPTIONS_FOR_NAMES for word in call.arguments):
        return False
    if call.command == "rm":
        return Arguments(call.arguments).has("--cached")
    return call.command in ("check-ignore", "ls-files", "reset")
