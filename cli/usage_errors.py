"""What to say about a command line that does not parse, so that the next try works."""

import click

from ..peers.protocol.likeness import is_refusal, reverses
from .declare import CommandAfterDashes, FreeText
from .examples import EXAMPLES


def explain(error: click.UsageError, root: click.Group) -> str:
    """Word a usage error for the person: its cause, perhaps an example, and where the help is."""
    path = error.ctx.command_path if error.ctx else "roost"
    return f"{_cause(error, root)}{_example(error, path)} See `{path} --help`."


def _cause(error: click.UsageError, root: click.Group) -> str:
    """Give click's message as a sentence, with better advice for the unknown options that people often try."""
    if isinstance(error, click.NoSuchOption):
        # Never suggest an option that means the opposite of the one that was typed.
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
    """Give an example of the command, or else its form, if the error is about missing or surplus arguments."""
    has_wrong_count = isinstance(error, click.MissingParameter) or error.message.startswith("Got unexpected extra")
    if not (has_wrong_count and error.ctx):
        return ""
    if examples := EXAMPLES.get(path.removeprefix("roost ")):
        return f" For example: `roost {examples[0]}`."
    return f" The form is `{' '.join([path, *error.ctx.command.collect_usage_pieces(error.ctx)])}`."
