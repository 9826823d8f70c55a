"""From a typed line to the arguments of a shell command.

Free text is taken as typed. Only the command's own options, before the text or at its very end, are parsed.
"""

import re
import shlex

import click

from ..declare import FreeText
from ..root import SHELL_ONLY, roost
from ..usage_errors import did_you_mean

ALIASES = {"goal": "goals", "message": "peers send", "new": "conversations new", "resume": "conversations resume"}
OWN_COMMANDS = {"help": "List the commands, or explain one.", "quit": "Leave the session."}

_WORD = re.compile(r"""\s*((?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++)(?!\S)""", re.DOTALL)
_OPTION = re.compile(r"(?<=\s)--?[a-z][\w-]*")
_MAX_TRAILING_OPTIONS = 64


def arguments(line: str) -> list[str]:
    """`line` starts with `/` or `:`. Raises UsageError for quotes that do not close."""
    rest = f"peers send {line[1:]}" if line.startswith(":") else line[1:]
    first, rest = _split_first(rest)
    rest = f"{ALIASES.get(first, first)} {rest}"
    context, command, path = click.Context(roost), roost, []
    while isinstance(command, click.Group):
        name, after = _split_first(rest)
        if not path and name in SHELL_ONLY:
            raise click.UsageError(f"Run `roost {name}` from a shell, not from a session.")
        if not path and name not in roost.list_commands(context):
            guess = did_you_mean(roost, [], name, "/", SHELL_ONLY)
            raise click.UsageError(
                f"There is no command /{name}.{guess} /help lists them, and /ask TEXT gives any text to the agent."
            )
        if not (inner := command.get_command(context, name)):
            break
        command, rest = inner, after
        path.append(name)
    if any(isinstance(param, FreeText) for param in command.params):
        return path + _with_free_text(command, rest)
    try:
        return path + shlex.split(rest)
    except ValueError as error:
        raise click.UsageError(f"Cannot read the line: {str(error).lower()}.") from None


def _split_first(text: str) -> tuple[str, str]:
    first, rest, *_ = *text.split(None, 1), "", ""
    return first, rest


def _with_free_text(command: click.Command, text: str) -> list[str]:
    takes_value = {
        name: 0 if param.is_flag else param.nargs
        for param in command.params
        if isinstance(param, click.Option)
        for name in (*param.opts, *param.secondary_opts)
    }
    # `--all` replaces the recipient, so it counts only before one.
    after_recipient = {name: value for name, value in takes_value.items() if name != "--all"}
    wanted = sum(isinstance(param, click.Argument) for param in command.params) - 1
    options, fixed, position, literal = [], [], 0, False
    while True:
        if not literal:
            known = after_recipient if fixed else takes_value
            leading, position = _options(text, position, known | {"--help": 0, "-h": 0})
            options += leading
        word, end = _word(text, position)
        if word == "--" and not literal:
            position, literal = end, True
        elif word is not None and len(fixed) < wanted - ("--all" in options):
            fixed.append(word)
            position = end
        else:
            break
    free = text[position:].strip()
    if not literal:
        free, trailing = _without_trailing_options(free, after_recipient)
        options += trailing
    return [*options, "--", *fixed, *filter(None, [free])]


def _word(text: str, position: int) -> tuple[str | None, int]:
    """The next shell word and where it ends. None if there is none, or its quotes do not close."""
    match = _WORD.match(text, position)
    return ("".join(shlex.split(match[1])), match.end()) if match else (None, position)


def _options(text: str, position: int, takes_value: dict[str, int]) -> tuple[list[str], int]:
    """The run of known options that starts here, and where it ends."""
    found = []
    while True:
        word, end = _word(text, position)
        name, equals, _ = (word or "").partition("=")
        if word is None or name not in takes_value or not text[position:end].lstrip().startswith("-"):
            return found, position
        words = [word]
        for _ in range(takes_value[name] - bool(equals)):
            value, end = _word(text, end)
            if value is None:
                return found, position
            words.append(value)
        found += words
        position = end


def _without_trailing_options(text: str, known: dict[str, int]) -> tuple[str, list[str]]:
    starts = [match.start() for match in _OPTION.finditer(text) if match[0] in known]
    dashes = re.search(r"\s--\s", text)
    for start in starts[-_MAX_TRAILING_OPTIONS:]:
        if dashes and dashes.start() < start:
            break
        options, end = _options(text, start, known)
        if end == len(text):
            return text[:start].rstrip(), options
    return text, []
