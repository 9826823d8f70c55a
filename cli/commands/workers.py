"""The commands of `roost goals` that start and stop workers."""

from collections import Counter
from typing import Any

import click

from .. import output
from ..declare import command
from ..following import read_log, supervise
from ..shell import INTERRUPTED, Shell


@command(None, context_settings={"allow_interspersed_args": False})
@click.argument("argv", metavar="-- CMD...", nargs=-1)
@click.option("--attempts", type=click.IntRange(1, 1000), default=3, metavar="N", help="Tries a goal; 3 by default.")
@click.option("--follow", is_flag=True, help="Wait for more goals instead of exiting.")
@click.option("--detach", is_flag=True, help="Leave it working and return at once.")
def work(shell: Shell, argv: tuple[str, ...], attempts: int, follow: bool, detach: bool) -> int:
    """Run CMD for each goal in turn, with the objective on stdin and ROOST_GOAL_ID set.

    Exit status 0 completes the goal. A goal whose attempts all fail becomes blocked; the worker moves on,
    and exits 1 at the end. Ctrl-C ends CMD and puts its goal back in the queue.
    """
    from ...peers.work import start_worker

    if not argv:
        raise click.UsageError("Give the command to run for each goal, after --.", click.get_current_context())

    def start() -> dict[str, Any]:
        return shell.run(start_worker(shell.link, list(argv), attempts=attempts, follow=follow, detached=detach))

    if detach:
        shell.report(start(), lambda worker: f"{worker['peer']} is working. `{shell.spell('goals stop')}` stops it.")
        return 0
    started, interrupted = supervise(
        start, lambda worker: _watch(shell, worker, follow), lambda worker: _stop(shell.afresh(), worker["id"])
    )
    worker = shell.call("workers.wait", id=started["id"], wait=None)
    shell.report(worker, lambda _: _summary(shell, worker))
    failed = worker["state"] == "lost" or any(goal["status"] == "blocked" for goal in worker["goals"])
    return INTERRUPTED if interrupted else int(failed)


def _watch(shell: Shell, worker: dict[str, Any], follow: bool) -> None:
    after = None
    while attempt := shell.call("workers.attempt", id=worker["id"], after=after, wait=None):
        goal, run = attempt["goal"], attempt["run"]
        after, text = run["id"], "\n"
        if not shell.as_json:
            again = f" (attempt {run['attempt']})" if run["attempt"] > 1 else ""
            output.say(f"{goal['id']} started{again}: {output.headline(goal['objective'])}")
        for text in read_log(shell, run, follow=True):
            if not shell.as_json:
                output.log_text(text)
        if not shell.as_json:
            ending = "complete" if run["state"] == "succeeded" else run["outcome"]
            output.say(f"{'' if text.endswith(chr(10)) else chr(10)}{goal['id']} {ending}")
        elif follow:
            output.document({"goal": shell.call("goals.show", id=goal["id"]), "run": run})


def _summary(shell: Shell, worker: dict[str, Any]) -> str:
    tally = ", ".join(f"{count} {status}" for status, count in Counter(g["status"] for g in worker["goals"]).items())
    ending = {"done": "is done", "stopped": "was stopped", "lost": "died"}[worker["state"]]
    lines = [f"{worker['peer']} {ending}: {tally or 'no goal was ready'}."]
    left = shell.call("goals.list")
    lines += [f"Left in the queue: {goal['id']}, {goal['status']}: {goal['reason']}" for goal in left if goal["reason"]]
    return "\n".join(lines)


def _stop(shell: Shell, id: str | None) -> list[dict[str, Any]]:
    return [shell.call("workers.wait", id=worker["id"], wait=None) for worker in shell.call("workers.stop", id=id)]


@command(None)
def stop(shell: Shell) -> None:
    """Stop this project's workers. Their commands are ended, and their goals go back in the queue."""
    stopped = _stop(shell, None)
    shell.report(
        stopped, lambda _: "\n".join(f"{each['peer']} was stopped." for each in stopped) or "No worker is running."
    )


COMMANDS = (work, stop)
