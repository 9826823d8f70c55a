"""`roost team`: tasks in parallel."""

import os
from collections.abc import Callable
from typing import Any

import click

from ...peers import work
from .. import output, team_view
from ..declare import Duration, alias, command, group
from ..following import supervise
from ..merging import merge_command
from ..shell import INTERRUPTED, TIMED_OUT, Shell

_team_name = click.argument("name", required=False)
_jobs = click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="At most N at once, within max_agents.")
_worktrees = click.option("--worktrees", is_flag=True, help="Give each task its own branch and worktree.")
_detach = click.option("--detach", is_flag=True, help="Leave it running and return at once.")

_EXAMPLE = """No teams yet. Put this in team.yaml and try `{run}`:

tasks:
  - id: lint
    run: echo linting
  - id: test
    run: echo testing
    after: [lint]"""


@group
def team(shell: Shell) -> None:
    """Run tasks in parallel under a thread limit. Alone, it lists the latest teams.

    Where NAME is left out, it is the latest team that is running, or else the latest.
    """

    def describe(found: list[dict[str, Any]]) -> str:
        rows = [(t["name"], t["status"], output.clock(t["created_at"]), team_view.tally(t["counts"])) for t in found]
        example = _EXAMPLE.format(run=shell.spell("team run team.yaml"))
        return output.table([("TEAM", "STATUS", "STARTED", "TASKS"), *rows]) if rows else example

    shell.report(shell.call("teams.list"), describe)


def _launch(shell: Shell, start: Callable[[], dict[str, Any]], jobs: int | None, detach: bool) -> int:
    def submit_and_say() -> dict[str, Any]:
        started = start()
        if jobs and jobs > started["threads"]:
            output.note(f"roost: --jobs {jobs} is past the configured limit, so {started['threads']} run at once.")
        return started

    if detach:
        started = shell.call("teams.status", id=submit_and_say()["id"])
        name = started["name"]
        shell.report(started, lambda _: f"Team {name} is running. `{shell.spell(f'team wait {name}')}` waits for it.")
        return 0

    def watch(started: dict[str, Any]) -> None:
        if shell.as_json:
            shell.call("teams.wait", id=started["id"], wait=None)
        else:
            team_view.follow(shell, started)

    started, interrupted = supervise(
        submit_and_say,
        watch,
        lambda started: shell.run(work.end_team(shell.afresh().link, "teams.cancel", id=started["id"])),
    )
    status = _conclude(shell, shell.call("teams.wait", id=started["id"], wait=None))
    return INTERRUPTED if interrupted else status


def _conclude(shell: Shell, ended: dict[str, Any]) -> int:
    shell.report(ended, lambda _: team_view.conclusion(shell, ended))
    return int(any(task["status"] != "completed" for task in ended["tasks"]))


@command(team)
@click.argument("file")
@click.option("--name", metavar="N", help="By default, the file's name.")
@_jobs
@_worktrees
@_detach
def run(shell: Shell, file: str, name: str | None, jobs: int | None, worktrees: bool, detach: bool) -> int:
    """Run the tasks of a YAML, TOML or JSON team file, here and with this environment.

    It exits 0 only if every task completed. Ctrl-C cancels the team and ends its process trees.
    """
    steps = work.run_team(shell.link, file, name=name, jobs=jobs, worktrees=worktrees, detached=detach)
    return _launch(shell, lambda: shell.run(steps), jobs, detach)


@command(team)
@_team_name
@_jobs
@_detach
def resume(shell: Shell, name: str | None, jobs: int | None, detach: bool) -> int:
    """Run again the tasks of a team that did not complete."""
    steps = work.resume_team(shell.link, name=name, jobs=jobs, detached=detach)
    return _launch(shell, lambda: shell.run(steps), jobs, detach)


@command(team)
@_team_name
def status(shell: Shell, name: str | None) -> None:
    """Show a team and its tasks."""
    shell.report(shell.call("teams.status", name=name), lambda found: team_view.status(shell, found))


alias(team, "view", status)


@command(team)
@_team_name
@click.option("--timeout", type=Duration(), help="Give up after this long, and exit 124.")
def wait(shell: Shell, name: str | None, timeout: float | None) -> int:
    """Wait for a team to end. It exits 0 only if every task completed; Ctrl-C leaves the team running."""
    id = shell.call("teams.status", name=name)["id"]
    if ended := shell.call("teams.wait", id=id, wait=timeout):
        return _conclude(shell, ended)
    shell.report(shell.call("teams.status", id=id), lambda found: team_view.status(shell, found))
    return TIMED_OUT


@command(team)
@_team_name
def cancel(shell: Shell, name: str | None) -> None:
    """Cancel a team, and wait until its processes are gone."""
    shell.report(
        shell.run(work.end_team(shell.link, "teams.cancel", name=name)),
        lambda ended: team_view.conclusion(shell, ended),
    )


@command(team)
@click.argument("name")
@_jobs
@_worktrees
def create(shell: Shell, **asked: Any) -> None:
    """Start an empty team that takes `tasks add` until it is shut down."""
    started = shell.run(work.run_team(shell.link, None, **asked))
    hint = shell.spell(f"tasks add {started['name']} ID -- CMD")
    shell.report(shell.call("teams.status", id=started["id"]), lambda _: f"Team {started['name']} is open: `{hint}`.")


@command(team)
@_team_name
def shutdown(shell: Shell, name: str | None) -> None:
    """End a team, and the servers that its tasks left. Worktrees that are not merged are kept, and listed."""
    ended = shell.run(work.end_team(shell.link, "teams.shutdown", name=name))
    plan = shell.call("teams.unmerged", id=ended["id"])
    kept = [path for path in (*(each["path"] for each in plan["work"]), *plan["kept"]) if os.path.exists(path)]
    lines = [team_view.conclusion(shell, ended), *(f"Kept {path}" for path in kept)]
    shell.report({**ended, "kept": kept}, lambda _: "\n".join(lines))


team.add_command(_team_name(merge_command("teams.unmerged", "the commits of a team's completed tasks")))
