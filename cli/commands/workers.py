"""The commands of `roost goals` that start and stop workers."""

import contextlib
import threading
from collections import Counter
from typing import Any

import click

from ...peers.protocol import RoostError
from .. import agent_options, output
from ..declare import command
from ..following import questions_shown, read_log, supervise
from ..shell import INTERRUPTED, Shell, advising
from .merge import merge_command

_FAILED = ("blocked", "budget_limited")
_SHOWN_LEFT = 10


@command(None, context_settings={"allow_interspersed_args": False})
@click.argument("argv", metavar="[-- CMD...]", nargs=-1)
@click.option("--attempts", type=click.IntRange(1, 1000), default=3, metavar="N", help="Tries a goal; 3 by default.")
@click.option("--jobs", "-j", type=click.IntRange(1, 64), default=1, metavar="N", help="Workers that share the queue.")
@click.option("--follow", is_flag=True, help="Wait for more goals instead of exiting.")
@agent_options.worktrees("worker", "are detached or parallel")
@agent_options.runner_and_rules
@click.option("--detach", is_flag=True, help="Leave it working and return at once.")
def work(shell: Shell, argv: tuple[str, ...], jobs: int, follow: bool, detach: bool, **terms: Any) -> int:
    """Work through the queue with an agent, or run CMD for each goal with the objective on stdin.

    An agent completes its goal with Roost's tool, and CMD with exit status 0. A goal whose attempts all fail
    becomes blocked; the worker moves on, and exits 1 at the end. Ctrl-C puts the goal in hand back in the queue.
    """
    from ...peers.work import start_workers

    if jobs > 1 and shell.link.hello.get("name"):
        raise click.UsageError("A peer has one goal at a time. Leave out --as to use --jobs.")

    def start() -> list[dict[str, Any]]:
        with advising("RUNNER_UNAVAILABLE", "A command of yours can also do the work: `roost goals work -- CMD`."):
            return shell.run(start_workers(shell.link, argv, jobs=jobs, follow=follow, detached=detach, **terms))

    def watch(workers: list[dict[str, Any]]) -> None:
        with questions_shown(shell, expected=not argv):
            _watch_all(shell, workers, follow)

    if detach:
        workers = start()
        names = ", ".join(worker["peer"] for worker in workers)
        shell.report(_together(workers), lambda _: f"Working: {names}. `{shell.spell('goals stop')}` stops that.")
        return 0
    started, interrupted = supervise(
        start,
        watch,
        lambda workers: _stop(shell.afresh(), [worker["id"] for worker in workers]),
    )
    ended = [shell.call("workers.wait", id=worker["id"], wait=None) for worker in started]
    if problem := next(filter(None, (worker["problem"] for worker in ended)), None):
        raise RoostError("RUNNER_UNAVAILABLE", problem)
    result = _together(ended)
    shell.report(result, lambda _: _summary(shell, result))
    failed = any(worker["state"] == "lost" for worker in ended)
    # The breaker pauses an agent's goal.
    unfinished = _FAILED if argv else (*_FAILED, "paused")
    return INTERRUPTED if interrupted else int(failed or any(goal["status"] in unfinished for goal in result["goals"]))


def _together(workers: list[dict[str, Any]]) -> dict[str, Any]:
    """One worker's fields, with the goals of all and the worst of their states."""
    worst = max(workers, key=lambda worker: ("done", "working", "stopping", "stopped", "lost").index(worker["state"]))
    goals = {goal["id"]: goal for worker in workers for goal in worker["goals"]}
    return {**worst, "goals": list(goals.values()), "workers": [worker["peer"] for worker in workers]}


def _watch_all(shell: Shell, workers: list[dict[str, Any]], follow: bool) -> None:
    if len(workers) == 1:
        _watch(shell, workers[0], follow, shows_output=True)
        return

    def watch(worker: dict[str, Any]) -> None:
        # After Ctrl-C its link is closed under it.
        with contextlib.suppress(RoostError):
            _watch(shell, worker, follow, shows_output=False)

    threads = [threading.Thread(target=watch, args=[worker], daemon=True) for worker in workers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _watch(shell: Shell, worker: dict[str, Any], follow: bool, *, shows_output: bool) -> None:
    after = None
    while attempt := shell.call("workers.attempt", id=worker["id"], after=after, wait=None):
        goal, run = attempt["goal"], attempt["run"]
        after, text = run["id"], "\n"
        if not shell.as_json:
            again = f" (attempt {run['attempt']})" if run["attempt"] > 1 else ""
            output.say(f"{goal['id']} started{again}: {output.headline(goal['objective'])}")
        for piece in read_log(shell, run, follow=True):
            if shows_output and not shell.as_json:
                output.log_text(text := piece)
        if not shell.as_json:
            ending = _ending(shell.call("goals.show", id=goal["id"]), run)
            output.say(f"{'' if text.endswith(chr(10)) else chr(10)}{goal['id']} {ending}")
        elif follow:
            output.document({"goal": shell.call("goals.show", id=goal["id"]), "run": run})


def _ending(goal: dict[str, Any], run: dict[str, Any]) -> str:
    if run["state"] != "succeeded":
        return run["outcome"]
    if goal["status"] != "active":
        return goal["status"]
    lacks_evidence = goal["criteria"] and not run["runner"]
    return "not accepted" + (": for criteria, the command must run `roost goals complete`" if lacks_evidence else "")


def _summary(shell: Shell, worker: dict[str, Any]) -> str:
    tally = ", ".join(f"{count} {status}" for status, count in Counter(g["status"] for g in worker["goals"]).items())
    ending = {"done": "finished", "stopped": "stopped", "lost": "died"}[worker["state"]]
    lines = [f"{', '.join(worker['workers'])} {ending}: {tally or 'no goal was ready'}."]
    left = [goal for goal in shell.call("goals.list") if goal["reason"]]
    lines += [f"Left in the queue: {goal['id']}, {goal['status']}: {goal['reason']}" for goal in left[:_SHOWN_LEFT]]
    if len(left) > _SHOWN_LEFT:
        lines.append(f"And {len(left) - _SHOWN_LEFT:,} more, which `{shell.spell('goals list')}` shows.")
    return "\n".join(lines)


def _stop(shell: Shell, ids: list[Any]) -> list[dict[str, Any]]:
    stopping = [worker for id in ids for worker in shell.call("workers.stop", id=id)]
    return [shell.call("workers.wait", id=worker["id"], wait=None) for worker in stopping]


@command(None)
def stop(shell: Shell) -> None:
    """Stop this project's workers. Their commands are ended, and their goals go back in the queue."""
    stopped = _stop(shell, [None])
    shell.report(
        stopped, lambda _: "\n".join(f"{each['peer']} was stopped." for each in stopped) or "No worker is running."
    )


COMMANDS = (work, stop, merge_command("goals.unmerged", "the commits of completed goals"))
