"""`roost tasks`: one team's tasks."""

import shlex
from typing import Any

import click

from ...peers import work
from .. import agent_options, output, suggest, team_view
from ..declare import CommandAfterDashes, Duration, command, group, together
from ..following import read_log, show_logs
from ..shell import Shell
from .run import read_resources


@group
def tasks(shell: Shell) -> None:
    """Look at tasks and their logs. Alone, it lists the latest team's."""
    _list(shell, None)


def _list(shell: Shell, team: str | None) -> None:
    shell.report(shell.call("teams.status", name=team)["tasks"], team_view.task_table)


_names_a_task = together(
    click.argument("words", metavar="[TEAM] ID", nargs=-1, required=True),
    click.option("--team", metavar="TEAM", help="By default, the latest that has such a task."),
)


def _named(words: tuple[str, ...], team: str | None) -> dict[str, Any]:
    if len(words) + bool(team) > 2:
        raise click.UsageError("Give one task's id, and at most one team.")
    return {"id": words[-1], "team": words[0] if len(words) == 2 else team}


def _find(shell: Shell, words: tuple[str, ...], team: str | None) -> dict[str, Any]:
    return shell.call("tasks.show", **_named(words, team))


def _line(task: dict[str, Any]) -> str:
    return f"{task['id']} {task['status']}" + (f" ({task['reason']})" if task["reason"] else "")


@command(tasks, "list")
@click.argument("team", required=False, shell_complete=suggest.teams)
def list_(shell: Shell, team: str | None) -> None:
    """List a team's tasks, by default the latest team's."""
    _list(shell, team)


@command(tasks)
@_names_a_task
def show(shell: Shell, words: tuple[str, ...], team: str | None) -> None:
    """Show a task, with the end of its output."""

    def describe(task: dict[str, Any]) -> str:
        return output.fields(
            **{
                name: task[name] for name in ("id", "team", "peer", "runner", "command", "status", "reason", "attempts")
            },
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


@command(tasks, cls=CommandAfterDashes)
@_names_a_task
@click.option("--run", metavar="LINE", help="A shell line, instead of a command after --.")
@click.option("--prompt", metavar="TEXT", help="Work for an agent, instead of a command.")
@agent_options.runner
@click.option("--agent", metavar="NAME", help="A definition for Roost's own agent, which then does the task.")
@click.option("--after", metavar="ID", multiple=True, help="A task that must complete first.")
@click.option("--resource", "resources", metavar="NAME", multiple=True, help="One that it holds; or NAME=UNITS.")
@click.option("--verify", metavar="CMD", help="A shell line that must exit 0 after it.")
@click.option("--retries", type=click.IntRange(0), default=0, metavar="N", help="Further attempts after a failure.")
@click.option("--timeout", type=Duration(), help="For each attempt.")
def add(shell: Shell, words: tuple[str, ...], team: str | None, run: str | None, resources: Any, **rest: Any) -> None:
    """Add a task to a running team, with its command after -- or a prompt."""
    context = click.get_current_context()
    if bool(run) + bool(rest["prompt"]) + bool(context.meta["argv"]) != 1:
        raise click.UsageError("Give the command after --, a shell line with --run, or --prompt.", context)
    asked = {"run": run or shlex.join(context.meta["argv"]) or None, "resources": read_resources(resources, 1), **rest}
    shell.report(shell.call("tasks.add", **_named(words, team), **asked), _line)


@command(tasks)
@_names_a_task
def retry(shell: Shell, words: tuple[str, ...], team: str | None) -> None:
    """Run a task again in the background, and what was skipped because of it."""
    task = _find(shell, words, team)
    if shell.call("teams.status", name=task["team"])["status"] == "running":
        shell.call("tasks.retry", id=task["id"], team=task["team"])
    else:
        shell.run(work.resume_team(shell.link, name=task["team"], task=task["id"]))
    shell.report(shell.call("tasks.show", id=task["id"], team=task["team"]), _line)


@command(tasks)
@_names_a_task
def cancel(shell: Shell, words: tuple[str, ...], team: str | None) -> None:
    """Cancel one task, skip its dependants, and wait until its processes are gone."""
    task = _find(shell, words, team)
    if shell.call("tasks.cancel", id=task["id"], team=task["team"])["status"] == "running":
        run = shell.call("tasks.show", id=task["id"], team=task["team"])["runs"][-1]
        for _ in read_log(shell, run, follow=True):
            pass
    shell.report(shell.call("tasks.show", id=task["id"], team=task["team"]), _line)
