"""`roost goals`: the project's queue."""

from typing import Any

import click

from .. import output
from ..declare import alias, command, free_text, group
from ..following import show_logs
from ..shell import Shell
from . import workers

_own_goal = click.argument("id", required=False)


@group
def goals(shell: Shell) -> None:
    """Queue goals and work through them. Alone, it lists the unfinished ones."""
    _list(shell, False)


for _command in workers.COMMANDS:
    goals.add_command(_command)


def _describe(goal: dict[str, Any]) -> str:
    details = [
        goal["owner"] and f"owner {goal['owner']}",
        goal["reason"] or (goal["after"] and f"after {', '.join(goal['after'])}"),
    ]
    said = "; ".join(filter(None, details))
    return f"{goal['id']} {goal['status']}{f' ({said})' if said else ''}: {output.indented(goal['objective'])}"


def _list(shell: Shell, all: bool) -> None:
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
        if working:
            lines.append(f"Workers: {', '.join(working)}.")
        elif any(goal["status"] == "queued" for goal in found):
            lines.append(
                f"Take one with `{shell.spell('goals next')}`, or all with `{shell.spell('goals work -- CMD')}`."
            )
        if any(goal["status"] in ("paused", "blocked") for goal in found):
            lines.append(f"`{shell.spell('goals resume ID')}` takes up one that is paused or blocked.")
        return "\n".join(lines)

    shell.report(shell.call("goals.list", all=all), describe)


def _why(goal: dict[str, Any]) -> str:
    return f"  [{goal['reason']}]" if goal["reason"] else ""


def _ids(values: tuple[str, ...]) -> list[str]:
    return [id.strip() for value in values for id in value.split(",")]


@command(goals)
@free_text()
@click.option("--after", metavar="ID", multiple=True, help="Start only once this goal is complete.")
@click.option("--front", is_flag=True, help="Put it first.")
def add(shell: Shell, text: str, after: tuple[str, ...], front: bool) -> None:
    """Queue a goal. Nothing starts it until it is taken."""
    goal = shell.call("goals.add", objective=text, after=_ids(after), front=front)
    shell.report(goal, lambda _: _describe({**goal, "status": "queued first"} if front else goal))


@command(goals, "list")
@click.option("--all", is_flag=True, help="Finished ones too.")
def list_(shell: Shell, all: bool) -> None:
    """List goals in queue order."""
    _list(shell, all)


alias(goals, "view", list_)


@command(goals)
@_own_goal
def show(shell: Shell, id: str | None) -> None:
    """Show a goal, by default the acting peer's."""

    def describe(goal: dict[str, Any]) -> str:
        return output.fields(
            **{name: goal[name] for name in ("id", "objective", "status", "reason", "owner")},
            after=", ".join(goal["after"]),
            attempts=goal["attempts"] or None,
            added=output.clock(goal["created_at"]),
            finished=goal["finished_at"] and output.clock(goal["finished_at"]),
            output=goal["output"],
        )

    shell.report(shell.call("goals.show", id=id), describe)


@command(goals)
@_own_goal
@click.option("--follow", is_flag=True, help="Go on until the current attempt ends.")
def logs(shell: Shell, id: str | None, follow: bool) -> None:
    """Print what workers' commands wrote for a goal."""
    show_logs(shell, shell.call("goals.runs", id=id), follow=follow)


@command(goals, "next")
@click.option("--keep-working", is_flag=True, help="Have each completion start the next goal.")
def next_(shell: Shell, keep_working: bool) -> None:
    """Take the first goal that is ready, or show the one already held."""
    shell.report(shell.call("goals.next", keep_working=keep_working), _describe)


@command(goals)
@_own_goal
@click.option("--next/--no-next", "keep_working", default=None, help="Whether to take the next goal too.")
def complete(shell: Shell, id: str | None, keep_working: bool | None) -> None:
    """Mark a goal as done, by default the acting peer's."""
    goal = shell.call("goals.complete", id=id, keep_working=keep_working)
    shell.report(goal, lambda _: "\n".join(map(_describe, filter(None, (goal, goal["next"])))))


@command(goals)
@_own_goal
def pause(shell: Shell, id: str | None) -> None:
    """Hold a goal until it is resumed. A worker's command for it is ended."""
    shell.report(shell.call("goals.pause", id=id), _describe)


@command(goals)
@_own_goal
def resume(shell: Shell, id: str | None) -> None:
    """Give a paused or blocked goal back to its owner, or to the queue."""
    shell.report(shell.call("goals.resume", id=id), _describe)


@command(goals)
@_own_goal
def cancel(shell: Shell, id: str | None) -> None:
    """Give a goal up. A worker's command for it is ended."""
    shell.report(shell.call("goals.cancel", id=id), _describe)


@command(goals)
@click.argument("id")
@free_text(required=False)
@click.option("--after", metavar="ID", multiple=True, help="Replace the goals that it waits for.")
@click.option("--no-after", is_flag=True, help="Have it wait for none.")
def edit(shell: Shell, id: str, text: str, after: tuple[str, ...], no_after: bool) -> None:
    """Change a goal's objective, or what it waits for."""
    if not (text or after or no_after):
        raise click.UsageError("Give the new objective, --after or --no-after.", click.get_current_context())
    waits = _ids(after) if after or no_after else None
    shell.report(shell.call("goals.edit", id=id, objective=text or None, after=waits), _describe)


@command(goals)
@click.argument("id")
@click.argument("place", type=click.IntRange(1), required=False)
@click.option("--front", is_flag=True, help="Put it first.")
@click.option("--back", is_flag=True, help="Put it last.")
def move(shell: Shell, id: str, place: int | None, front: bool, back: bool) -> None:
    """Put a goal at another PLACE in the queue, counting from 1."""
    if bool(place) + front + back != 1:
        raise click.UsageError("Give one of PLACE, --front and --back.", click.get_current_context())
    shell.report(shell.call("goals.move", id=id, place=place or (1 if front else 2**31)), _describe)
