"""The options of every command that starts agents."""

from collections.abc import Callable

import click

from .declare import Handler

runner = click.option(
    "--runner", metavar="NAME", help="The agent: claude, codex, gemini, opencode or a configured one."
)
_allow = click.option(
    "--allow",
    metavar="RULE",
    multiple=True,
    help="Let agents do this unasked: edits, all, or a rule such as 'pytest *'.",
)


def runner_and_rules(handler: Handler) -> Handler:
    return runner(_allow(handler))


def worktrees(who: str, when: str) -> Callable[[Handler], Handler]:
    help = f"Give each {who} its own branch and worktree. The default for agents that {when}."
    return click.option("--worktrees/--no-worktrees", default=None, help=help)
