"""`roost goals`: the project's queue."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from .. import goal_view, output, suggest
from ..declare import Duration, alias, command, free_text, group, together
from ..following import show_logs
from ..shell import Shell
from . import goal_updates, workers

_any_goal = click.argument("id", required=False, shell_complete=suggest.goals)
_own_goal = click.argument("id", required=False, shell_complete=suggest.open_goals)


@group
def goals(shell: Shell) -> None:
    """Queue goals and work through them. Alone, it lists the unfinished ones."""
    _list(shell, False)


for _command in (*goal_updates.COMMANDS, *workers.COMMANDS):
    goals.add_command(_command)


def _list(shell: Shell, all: bool, *, is_live: bool = False) -> None:
    def read() -> Callable[[], str]:
        text = describe(shell.call("goals.list", all=all))
        return lambda: text

    def describe(found: list[dict[str, Any]]) -> str:
        working = [worker["peer"] for worker in shell.call("workers.list")]
        if not found:
            lines = [
                f"No goals{'' if all else ' are open'}. Add one with `{shell.spell('goals add Fix the flaky test')}`."
            ]
        else:
            rows = [
                (goal["id"], goal["status"], goal["owner"], output.headline(goal["objective"]) + _why(goal))
                for goal in found
            ]
            lines = [output.table([("ID", "STATUS", "OWNER", "OBJECTIVE"), *rows])]
        if lately := ", ".join(f"{number} {status}" for status, number in shell.call("goals.tally").items()):
            lines.append(f"In the last day: {lately}. `{shell.spell('goals report')}` says more.")
        if working:
            lines.append(f"Workers: {', '.join(working)}.")
        elif any(goal["status"] == "queued" for goal in found):
            lines.append(f"Take one with `{shell.spell('goals next')}`, or all with `{shell.spell('goals work')}`.")
        if any(goal["status"] in ("paused", "blocked") for goal in found):
            lines.append(f"`{shell.spell('goals resume ID')}` takes up one that is paused or blocked.")
        return "\n".join(lines)

    if is_live:
        from .. import live_view as live

        live.watch(shell, read)
    else:
        shell.report(shell.call("goals.list", all=all), describe)


def _why(goal: dict[str, Any]) -> str:
    return f"  [{goal['reason']}]" if goal["reason"] else ""


def _ids(values: tuple[str, ...]) -> list[str]:
    return [id.strip() for value in values for id in value.split(",")]


_terms_options = together(
    click.option("--criterion", "criteria", metavar="C", multiple=True, help="Needs evidence; up to 20."),
    click.option("--verify", metavar="CMD", help="A shell line, or one named in `checks`, that must exit 0."),
    click.option("--tokens", type=click.IntRange(0), metavar="N", help="A budget of tokens."),
    click.option("--time", type=Duration(), help="A budget of active time."),
)
_after_option = partial(click.option, "--after", metavar="ID", shell_complete=suggest.open_goals, multiple=True)


def _template_arguments(text: str) -> dict[str, str]:
    """`NAME=VALUE ...`, where a value runs up to the next name, so that it needs no quotes."""
    import re

    before, *parts = re.split(r"(?:^|\s+)([\w-]+)=", text)
    if before:
        raise click.UsageError("Write a template's arguments as NAME=VALUE.")
    return dict(zip(parts[::2], parts[1::2], strict=True))


@command(goals)
@free_text(required=False)
@_terms_options
@_after_option(help="Start only once this goal is complete.")
@click.option("--front", is_flag=True, help="Put it first.")
@click.option("--template", metavar="NAME", help="Take it from a template; TEXT is then NAME=VALUE arguments.")
def add(shell: Shell, text: str, after: tuple[str, ...], template: str | None, **rest: Any) -> None:
    """Queue a goal. Nothing starts it until it is taken."""
    if not (text or template):
        raise click.UsageError("Give the objective, or --template.")
    arguments = _template_arguments(text) if template else None
    goal = shell.call("goals.add", objective=template or text, template=arguments, after=_ids(after), **rest)
    shown = {**goal, "status": "queued first"} if rest["front"] else goal
    shell.report(goal, lambda _: goal_view.line(shown) + goal_view.terms(goal))


@command(goals, "list")
@click.option("--all", is_flag=True, help="Finished ones too.")
def list_(shell: Shell, all: bool) -> None:
    """List goals in queue order."""
    _list(shell, all)


@command(goals)
@click.option("--all", is_flag=True, help="Finished ones too.")
def view(shell: Shell, all: bool) -> None:
    """The same as `list`, but at a terminal it stays up to date until you press q."""
    _list(shell, all, is_live=shell.is_watched())


@command(goals)
@_any_goal
def show(shell: Shell, id: str | None) -> None:
    """Show a goal, by default the acting peer's."""
    shell.report(shell.call("goals.show", id=id), goal_view.detail)


@command(goals)
@click.option("--since", type=Duration(), default="1d", help="How far back; a day by default.")
def report(shell: Shell, since: float) -> None:
    """Show how goals ended or stopped: whether each was verified, its answer and its usage."""
    found = shell.call("goals.report", since=since)
    shell.report(found, lambda _: "\n".join(map(goal_view.outcome, found)) or "No goal has finished or stopped.")


@command(goals)
@click.argument("id", required=False, shell_complete=suggest.open_goals)
def recover(shell: Shell, id: str | None) -> None:
    """List the goals whose owner's session ended, or take one over. It stays paused until `resume`."""
    if id:
        shell.report(shell.call("goals.recover", id=id), goal_view.line)
    else:
        found = shell.call("goals.abandoned")
        shell.report(found, lambda _: "\n".join(map(goal_view.line, found)) or "No goal has lost its owner.")


@command(goals)
@_any_goal
@click.option("--follow", is_flag=True, help="Go on until the current attempt ends.")
def logs(shell: Shell, id: str | None, follow: bool) -> None:
    """Print what workers' commands wrote for a goal."""
    show_logs(shell, shell.call("goals.runs", id=id), follow=follow)


@command(goals, "next")
@click.option("--keep-working", is_flag=True, help="Have each completion start the next goal.")
def next_(shell: Shell, keep_working: bool) -> None:
    """Take the first goal that is ready, or show the one already held."""
    shell.report(shell.call("goals.next", keep_working=keep_working), goal_view.line)


@command(goals)
@_own_goal
def pause(shell: Shell, id: str | None) -> None:
    """Hold a goal until it is resumed. A worker's command for it is ended."""
    shell.report(shell.call("goals.pause", id=id), goal_view.line)


@command(goals)
@_any_goal
def resume(shell: Shell, id: str | None) -> None:
    """Give a stopped goal back to its owner or to the queue, or reopen a finished one."""
    shell.report(shell.call("goals.resume", id=id), goal_view.line)


@command(goals)
@_own_goal
def cancel(shell: Shell, id: str | None) -> None:
    """Give a goal up. A worker's command for it is ended."""
    shell.report(shell.call("goals.cancel", id=id), goal_view.line)


alias(goals, "clear", cancel)


@command(goals)
@click.argument("id", shell_complete=suggest.open_goals)
@free_text(required=False)
@_after_option(help="Replace the goals that it waits for.")
@click.option("--no-after", is_flag=True, help="Have it wait for none.")
@_terms_options
def edit(shell: Shell, id: str, text: str, after: tuple[str, ...], no_after: bool, criteria: Any, **rest: Any) -> None:
    """Change a goal. Criteria are replaced together; an empty value or 0 removes a term."""
    waits = _ids(after) if after or no_after else None
    asked = {
        "objective": text or None,
        "after": waits,
        "criteria": list(filter(None, criteria)) if criteria else None,
        **rest,
    }
    if all(value is None for value in asked.values()):
        raise click.UsageError("Give the new objective, or an option.")
    shell.report(shell.call("goals.edit", id=id, **asked), lambda goal: goal_view.line(goal) + goal_view.terms(goal))


@command(goals)
@click.argument("id", shell_complete=suggest.open_goals)
@click.argument("place", type=click.IntRange(1), required=False)
@click.option("--front", is_flag=True, help="Put it first.")
@click.option("--back", is_flag=True, help="Put it last.")
def move(shell: Shell, id: str, place: int | None, front: bool, back: bool) -> None:
    """Put a goal at another PLACE in the queue, counting from 1."""
    if bool(place) + front + back != 1:
        raise click.UsageError("Give one of PLACE, --front and --back.")
    shell.report(shell.call("goals.move", id=id, place=place or (1 if front else 2**31)), goal_view.line)
