"""The options of every command that starts agents."""

from collections.abc import Callable

import click

from ..peers.protocol.products import PRODUCTS
from .declare import Handler, together

runner = click.option("--runner", metavar="NAME", help=f"The agent: roost, {', '.join(PRODUCTS)} or a configured one.")
_allow = click.option(
    "--allow",
    metavar="RULE",
    multiple=True,
    help="Let agents do this unasked: edits, all, or a rule such as 'pytest *'.",
)


runner_and_rules = together(runner, _allow)


def worktrees(who: str, when: str) -> Callable[[Handler], Handler]:
    help = f"Give each {who} its own branch and worktree. The default for agents that {when}."
    return click.option("--worktrees/--no-worktrees", default=None, help=help)


_MODES = click.Choice(["interactive", "restricted", "unrestricted", "plan"])
conversation = together(
    click.option("--agent", metavar="NAME", help="A definition, such as explorer."),
    click.option("--model", metavar="MODEL", help="Another of the provider's, or PROVIDER:MODEL."),
    click.option("--mode", type=_MODES, help="Instead of permissions.mode."),
    _allow,
    click.option("--system-prompt", "system", metavar="TEXT", help="Replace the built-in system prompt."),
    click.option("--append-system-prompt", "append_system", metavar="TEXT", help="Add to the system prompt."),
)
"""The terms of a conversation with Roost's own agent, under the names that `conversations.start` gives them."""
