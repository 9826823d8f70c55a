"""`roost tasks`: one team's tasks."""

from typing import Any

import click

from .. import output, team_view
from ..declare import Handler, command, group
from ..following import show_logs
from ..shell import Shell


@group
def tasks(shell: Shell) -> None:
    """Look at tasks and their logs. Alone, it lists the latest team's."""
    _list(shell, None)


def _list(shell: Shell, team: str | None) -> None:
    shell.report(shell.call("teams.status", name=team)["tasks"], team_view.task_table)


def _names_a_task(handler: Handler) -> Handler:
    handler = click.option("--team", metavar="TEAM", help="By default, the latest that has such a task.")(handler)
    return click.argument("words", metavar="[TEAM] ID", nargs=-1, required=True)(handler)


def _find(shell: Shell, words: tuple[str, ...], team: str | None) -> dict[str, Any]:
    if len(words) + bool(team) > 2:
        raise click.UsageError("Give one task's id, and at most one team.", click.get_current_context())
    return shell.call("tasks.show", id=words[-1], team=words[0] if len(words) == 2 else team)


@command(tasks, "list")
@click.argument("team", required=False)
def list_(shell: Shell, team: str | None) -> None:
    """List a team's tasks, by default the latest team's."""
    _list(shell, team)


@command(tasks)
@_names_a_task
def show(shell: Shell, words: tuple[str, ...], team: str | None) -> None:
    """Show a task, with the end of its output."""

    def describe(task: dict[str, Any]) -> str:
        return output.fields(
            **{name: task[name] for name in ("id", "team", "command", "status", "reason", "attempts")},
            after=", ".join(task["after"]),
            time=team_view.elapsed(task),
            output=task["output"],
        )

    shell.report(_find(shell, words, team), describe)


@command(tasks)
@_names_a_task
@click.option("--follow", is_flag=True, help="Go on until the current attempt ends.")
def logs(shell: Shell, words: tuple[str, ...], team: str | None, follow: bool) -> None:
    """Print what a task wrote to stdout and stderr."""
    show_logs(shell, _find(shell, words, team)["runs"], follow=follow)
