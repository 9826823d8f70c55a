"""What to say about a command line that does not parse, so that the next try works."""

from collections.abc import Collection

import click

from ..peers.protocol.likeness import close_matches, is_refusal, reverses
from .declare import CommandAfterDashes, FreeText
from .examples import EXAMPLES

_LIKENESS = 0.75
_MOST_GUESSES = 3
_KIN = {"team": ["tasks"], "tasks": ["team"]}
_SAME_MEANING = (
    ("list", "ls"),
    ("show", "status", "get", "info", "list"),
    ("add", "create", "new", "install", "set"),
    ("refuse", "deny", "reject", "decline", "disapprove", "disallow", "no"),
    ("remove", "cancel", "unset", "release", "unclaim", "revoke", "ack", "rm", "delete", "uninstall", "kill", "stop"),
    ("complete", "done", "finish"),
    ("work", "run", "start"),
    ("resume", "retry", "unblock", "unpause", "uncancel"),
    ("inbox", "read", "messages"),
)
"""Words that are tried for one another. The first that a group has is the guess."""
_START_AFRESH = ("clear", "cls", "reset", "clean")
"""In other agents' sessions these begin a new conversation. `goals clear` cancels a goal, and is never a guess."""


def _guesses(root: click.Group, path: list[str], word: str, hidden: Collection[str]) -> list[str]:
    context = click.Context(root)

    def inside(name: str) -> list[str]:
        return [each for each in getattr(root.get_command(context, name), "commands", ()) if each != "clear"]

    def spelt_like(names: list[str]) -> list[str]:
        return close_matches(word, names, 1, _LIKENESS)

    tops = [name for name in root.list_commands(context) if name not in hidden]
    if not path and (near := spelt_like(tops)) and not any(word in inside(name) for name in tops):
        return near
    if path:
        own = [*inside(path[0]), "list"]
        meant = [name for words in _SAME_MEANING if word in words for name in words if name in own]
        if near := meant[:1] or spelt_like(own):
            return [f"{path[0]} {near[0]}"]
    elsewhere = [(name, inner) for name in (_KIN.get(path[0], []) if path else tops) for inner in inside(name)]
    near = spelt_like([inner for _, inner in elsewhere])
    return [f"{name} {inner}" for name, inner in elsewhere if inner in near][:_MOST_GUESSES]


def did_you_mean(root: click.Group, path: list[str], word: str, prefix: str = "", hidden: Collection[str] = ()) -> str:
    """For a word that is no command of the group at `path`. It may be misspelt, a synonym, or another group's."""
    if word == "version" and not prefix:
        guesses = ["--version"]
    elif not path and word in ("untrust", "distrust"):
        guesses = ["trust --revoke"]
    elif not path and prefix and close_matches(word, _START_AFRESH, 1, _LIKENESS):
        guesses = ["new"]
    else:
        guesses = _guesses(root, path, word, hidden)
    return f" Did you mean {' or '.join(prefix + guess for guess in guesses)}?" if guesses else ""


def explain(error: click.UsageError, root: click.Group) -> str:
    path = error.ctx.command_path if error.ctx else "roost"
    return f"{_cause(error, root)}{_example(error, path)} See `{path} --help`."


def _cause(error: click.UsageError, root: click.Group) -> str:
    if isinstance(error, click.NoSuchOption):
        alike = [each for each in error.possibilities or () if not reverses(error.option_name, each)]
        error = click.NoSuchOption(error.option_name, error.message, alike, error.ctx)
    cause = error.format_message().replace("\n\t", " ")
    if isinstance(error, click.NoSuchOption) and error.ctx:
        name, command = error.option_name, error.ctx.command
        if any(name in option.opts for option in root.params):
            return f"{name} goes before the command: roost {name} VALUE COMMAND."
        if is_refusal(name) and any("--allow" in param.opts for param in command.params):
            return f"There is no option {name}. What agents are refused is in the setting permissions.deny."
        if name == "--json":
            return "--json goes after the command."
        if any(isinstance(param, FreeText) for param in command.params):
            return f"{cause} If it is part of the text, put -- before the text."
        if isinstance(command, CommandAfterDashes):
            return f"{cause} If it is part of the command to run, put -- before that command."
    return cause if cause.endswith((".", "?")) else f"{cause}."


def _example(error: click.UsageError, path: str) -> str:
    """For words that are missing, or that have no place."""
    is_misshapen = isinstance(error, click.MissingParameter) or error.message.startswith("Got unexpected extra")
    lines = EXAMPLES.get(path.removeprefix("roost "))
    if not (is_misshapen and error.ctx):
        return ""
    if lines:
        return f" For example: `roost {lines[0]}`."
    return f" The form is `{' '.join([path, *error.ctx.command.collect_usage_pieces(error.ctx)])}`."
