"""`roost team`: tasks in parallel."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from ...peers import rpc, work
from .. import agent_options, output, suggest, team_view
from ..declare import Duration, command, free_text, group
from ..following import questions_shown, supervise
from ..shell import INTERRUPTED, TIMED_OUT, Shell
from .merge import merge_command

_team_name = click.argument("name", required=False, shell_complete=suggest.teams)
_jobs = click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="At most N at once, within max_agents.")
_worktrees = agent_options.worktrees("task", "run side by side")
_detach = click.option("--detach", is_flag=True, help="Leave it running and return at once.")

_EXAMPLE = """No teams yet. Put this in team.yaml and try `{run}`:

tasks:
  - id: lint
    run: echo linting
  - id: test
    run: echo testing
    after: [lint]

Or have an agent split a request into tasks: `{start}`."""


@group
def team(shell: Shell) -> None:
    """Run tasks in parallel under a thread limit. Alone, it lists the latest teams.

    Where NAME is left out, it is the latest team that is running, or else the latest.
    """

    def describe(found: list[dict[str, Any]]) -> str:
        rows = [(t["name"], t["status"], output.clock(t["created_at"]), team_view.tally(t["counts"])) for t in found]
        example = _EXAMPLE.format(run=shell.spell("team run team.yaml"), start=shell.spell("team start TEXT"))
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
        with questions_shown(shell, expected=bool(started["runners"] or started["unapproved"])):
            if shell.as_json:
                shell.call("teams.wait", id=started["id"], wait=None)
            else:
                team_view.follow(shell, started)

    started, interrupted = supervise(
        submit_and_say,
        watch,
        lambda started: shell.run(work.end_team(shell.afresh().link, rpc.teams.cancel(id=started["id"]))),
    )
    status = _conclude(shell, shell.call("teams.wait", id=started["id"], wait=None))
    return INTERRUPTED if interrupted else status


def _conclude(shell: Shell, ended: dict[str, Any]) -> int:
    shell.report(ended, lambda _: team_view.conclusion(shell, ended))
    return int(any(task["status"] != "completed" for task in ended["tasks"]))


@command(team)
@click.argument("file", shell_complete=suggest.paths)
@click.option("--name", metavar="N", help="By default, the file's name.")
@_jobs
@_worktrees
@agent_options.runner_and_rules
@_detach
def run(shell: Shell, file: str, jobs: int | None, detach: bool, **terms: Any) -> int:
    """Run the tasks of a YAML, TOML or JSON team file, here and with this environment.

    FILE may also be the name of an extension's team.
    It exits 0 only if every task completed. Ctrl-C cancels the team and ends its process trees.
    """
    steps = work.run_team(shell.link, file, jobs=jobs, detached=detach, **terms)
    return _launch(shell, lambda: shell.run(steps), jobs, detach)


@command(team)
@free_text()
@click.option("--name", metavar="N", help="By default, team.")
@click.option("--yes", "-y", is_flag=True, help="Run the tasks without asking.")
@_jobs
@_worktrees
@agent_options.runner_and_rules
@_detach
def start(shell: Shell, text: str, runner: str | None, yes: bool, jobs: int | None, detach: bool, **terms: Any) -> int:
    """Have an agent split a request into tasks, show them, and run them as `team run` would.

    The agent only reads while it plans. With --yes, a shell line that it proposes still waits for your approval.
    """
    if not (yes or sys.stdin.isatty()):
        raise click.UsageError("There is no terminal to confirm the tasks on. Add --yes.")

    def wait_for_plan(plan: dict[str, Any]) -> None:
        output.note(f"{plan['runner']} is splitting the request into tasks.")
        with questions_shown(shell, expected=True):
            plan.update(shell.call("plans.wait", id=plan["id"], wait=None))

    plan, interrupted = supervise(
        lambda: shell.run(work.begin_plan(shell.link, text, runner=runner, allow=terms["allow"], detached=detach)),
        wait_for_plan,
        lambda plan: shell.afresh().call("plans.cancel", id=plan["id"]),
    )
    if interrupted:
        return INTERRUPTED
    (output.note if shell.as_json else output.say)(team_view.plan(plan["tasks"]))
    if not (yes or _is_confirmed()):
        output.note("Nothing was run.")
        return 1
    terms |= {"plan": plan["id"], "runner": plan["runner"], "confirmed": not yes}
    steps = work.run_team(shell.link, None, jobs=jobs, detached=detach, **terms)
    return _launch(shell, lambda: shell.run(steps), jobs, detach)


def _is_confirmed() -> bool:
    output.note("Run these? Type y or n, then Enter.")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@command(team)
@_team_name
@_jobs
@agent_options.runner_and_rules
@_detach
def resume(shell: Shell, jobs: int | None, detach: bool, **terms: Any) -> int:
    """Run again the tasks of a team that did not complete. Without --allow, it keeps the rules that it had."""
    steps = work.resume_team(shell.link, jobs=jobs, detached=detach, **terms)
    return _launch(shell, lambda: shell.run(steps), jobs, detach)


@command(team)
@_team_name
def status(shell: Shell, name: str | None) -> None:
    """Show a team and its tasks."""
    shell.report(shell.call("teams.status", name=name), lambda found: team_view.status(shell, found))


@command(team)
@_team_name
def view(shell: Shell, name: str | None) -> None:
    """The same as `status`, but at a terminal it stays up to date until you press q."""
    found = shell.call("teams.status", name=name)
    if not shell.is_watched():
        shell.report(found, lambda _: team_view.status(shell, found))
        return
    from .. import live_view as live

    live.watch(shell, lambda: functools.partial(team_view.glance, shell, shell.call("teams.status", id=found["id"])))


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
        shell.run(work.end_team(shell.link, rpc.teams.cancel(name=name))),
        lambda ended: team_view.conclusion(shell, ended),
    )


@command(team)
@click.argument("name")
@_jobs
@_worktrees
@agent_options.runner_and_rules
def create(shell: Shell, **asked: Any) -> None:
    """Start an empty team that takes `tasks add` until it is shut down."""
    started = shell.run(work.run_team(shell.link, None, **asked))
    hint = shell.spell(f"tasks add {started['name']} ID -- CMD")
    shell.report(shell.call("teams.status", id=started["id"]), lambda _: f"Team {started['name']} is open: `{hint}`.")


@command(team)
@_team_name
def shutdown(shell: Shell, name: str | None) -> None:
    """End a team, and the servers that its tasks left. Worktrees that are not merged are kept, and listed."""
    ended = shell.run(work.end_team(shell.link, rpc.teams.shutdown(name=name)))
    plan = shell.call("teams.unmerged", id=ended["id"])
    kept = [path for path in (*(each["path"] for each in plan["work"]), *plan["kept"]) if os.path.exists(path)]
    lines = [team_view.conclusion(shell, ended), *(f"Kept {path}" for path in kept)]
    shell.report({**ended, "kept": kept}, lambda _: "\n".join(lines))


team.add_command(_team_name(merge_command("teams.unmerged", "the commits of a team's completed tasks")))
