"""The options of every command that starts agents."""

from collections.abc import Callable
from typing import TypedDict

import click

from ..peers.protocol.products import PRODUCTS
from .declare import Handler, combine_options

runner = click.option("--runner", metavar="NAME", help=f"The agent: roost, {', '.join(PRODUCTS)} or a configured one.")
_allow_option = click.option(
    "--allow",
    metavar="RULE",
    multiple=True,
    help="Let agents do this unasked: edits, all, or a rule such as 'pytest *'.",
)


runner_and_rules = combine_options(runner, _allow_option)


class RunnerOptions(TypedDict):
    """The values of the options in `runner_and_rules`."""

    runner: str | None
    allow: tuple[str, ...]


def worktrees(owner: str, default_when: str) -> Callable[[Handler], Handler]:
    """Declare --worktrees and --no-worktrees. The two parameters only fill in the help."""
    help = f"Give each {owner} its own branch and worktree. The default for agents that {default_when}."
    return click.option("--worktrees/--no-worktrees", default=None, help=help)


_MODES = click.Choice(["interactive", "restricted", "unrestricted", "plan"])
conversation = combine_options(
    click.option("--agent", metavar="NAME", help="A definition, such as explorer."),
    click.option("--model", metavar="MODEL", help="Another of the provider's, or PROVIDER:MODEL."),
    click.option("--mode", type=_MODES, help="Instead of permissions.mode."),
    _allow_option,
    click.option("--system-prompt", "system", metavar="TEXT", help="Replace the built-in system prompt."),
    click.option("--append-system-prompt", "append_system", metavar="TEXT", help="Add to the system prompt."),
)
"""The options of a conversation with Roost's own agent. Their values make up a `ConversationOptions`."""
