"""How a team is shown: while it runs, when it is asked about, and at its end."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from . import output
from .shell import Shell

_ORDER = ("completed", "failed", "skipped", "cancelled", "running", "pending")
_URGENCY = {"running": 0, "failed": 1, "pending": 2}
_SHOWN_RUNNING = 16
_SHOWN_FAILURES = 5
_SHOWN_LINES = 10


def tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{counts[status]} {status}" for status in _ORDER if counts.get(status))


def task_table(tasks: list[dict[str, Any]], shown: list[dict[str, Any]] | None = None) -> str:
    status_of = {task["id"]: task["status"] for task in tasks}

    def note(task: dict[str, Any]) -> str | None:
        if task["status"] != "pending":
            return task["reason"]
        return f"waits for {', '.join(id for id in task['after'] if status_of[id] != 'completed') or 'its turn'}"

    rows = [(task["id"], task["status"], task["attempts"], elapsed(task), note(task)) for task in shown or tasks]
    return output.table([("TASK", "STATUS", "ATTEMPTS", "TIME", ""), *rows])


def plan(tasks: list[dict[str, Any]]) -> str:
    """All of each task, since confirming it approves its shell lines."""

    def describe(task: dict[str, Any]) -> str:
        terms = (
            f"{key}: {', '.join(value) if key == 'after' else value}" for key, value in task.items() if key != "id"
        )
        return output.indented("\n".join([task["id"], *terms]))

    return "\n".join(map(describe, tasks))


def elapsed(task: dict[str, Any]) -> str | None:
    if not task["started_at"]:
        return None
    end = datetime.fromisoformat(task["ended_at"]) if task["ended_at"] else datetime.now(UTC)
    return f"{(end - datetime.fromisoformat(task['started_at'])).total_seconds():.1f}s"


def _outcome(shell: Shell, team: dict[str, Any]) -> str:
    line = f"Team {team['name']} {team['status']}: {tally(team['counts'])}."
    if team["problem"]:
        again = "tasks retry ID" if team["status"] == "running" else f"team resume {team['name']}"
        return f"{line}\n{team['problem']} Afterwards, `{shell.spell(again)}` goes on."
    if team["unapproved"]:
        return f"{line} Its commands wait for approval, in `{shell.spell('notices')}`."
    if team["status"] != "interrupted":
        return line
    return f"{line} Its host died. `{shell.spell('team resume ' + team['name'])}` runs what did not complete."


def _merge_hint(shell: Shell, team: dict[str, Any]) -> list[str]:
    is_left = any(task["diffstat"] and not task["merged"] for task in team["tasks"])
    notes = [f"{task['id']}: {note}" for task in team["tasks"] if not task["merged"] for note in task["notes"]]
    return (
        [*notes, f"`{shell.spell('team merge ' + team['name'])}` brings its work into this checkout."]
        if is_left
        else []
    )


def status(shell: Shell, team: dict[str, Any]) -> str:
    return "\n".join([task_table(team["tasks"]), *_merge_hint(shell, team), _outcome(shell, team)])


def glance(shell: Shell, team: dict[str, Any]) -> str:
    """One screen. If the tasks do not fit, those that run or failed come first."""
    import shutil

    tasks, room = team["tasks"], max(shutil.get_terminal_size().lines - 6, 1)
    if len(tasks) <= room:
        return status(shell, team)
    shown = sorted(tasks, key=lambda task: _URGENCY.get(task["status"], len(_URGENCY)))[:room]
    return f"{task_table(tasks, shown)}\nand {len(tasks) - room} more\n{_outcome(shell, team)}"


def conclusion(shell: Shell, team: dict[str, Any]) -> str:
    lines = []
    for task in [task for task in team["tasks"] if task["status"] == "failed"][:_SHOWN_FAILURES]:
        end = "\n".join(task["output"].splitlines()[-_SHOWN_LINES:])
        logs = shell.spell(f"tasks logs {team['name']} {task['id']}")
        lines.append(output.indented(f"{task['id']} failed ({task['reason']}); see `{logs}`\n{end}"))
    reasons = dict.fromkeys(task["reason"] or "" for task in team["tasks"])
    lines += [f"Not run: {reason}." for reason in reasons if "agent.budget" in reason]
    return "\n".join([*lines, *_merge_hint(shell, team), _outcome(shell, team)])


class _Progress:
    """What a terminal shows below the lines of tasks that have ended."""

    def __init__(self, team: dict[str, Any]) -> None:
        self.name = team["name"]
        self.counts = Counter(team["counts"])
        self.running: dict[str, float] = {}

    def apply(self, status: str, task: dict[str, Any]) -> str:
        """Count a change, and give its line."""
        if status == "added":
            self.counts["pending"] += 1
            return f"{task['id']} added"
        began = self.running.pop(task["id"], None)
        self.counts["pending" if began is None else "running"] -= 1
        self.counts[status] += 1
        if status == "running":
            self.running[task["id"]] = time.monotonic()
        said = {"running": "started", "pending": "will be retried"}.get(status, status)
        return f"{task['id']} {said}" + (f" ({task['reason']})" if task["reason"] else "")

    def view(self) -> Any:
        from rich.text import Text

        running = list(self.running.items())
        lines = [f"  {id}  {time.monotonic() - began:.0f}s" for id, began in running[:_SHOWN_RUNNING]]
        if len(running) > _SHOWN_RUNNING:
            lines.append(f"  and {len(running) - _SHOWN_RUNNING} more")
        lines.append(f"{self.name}: {tally(self.counts)}")
        return Text(output.harmless("\n".join(lines)), style="cyan", no_wrap=True, overflow="ellipsis")


@contextlib.contextmanager
def _live(progress: _Progress) -> Iterator[bool]:
    if not sys.stdout.isatty():
        yield False
        return
    from .live_region import region

    with region(progress.view, every=0.125):
        yield True


def follow(shell: Shell, team: dict[str, Any]) -> None:
    """Show a team that has just been started, until it ends."""
    from ..peers.watch import Watcher

    progress = _Progress(team)
    output.say(f"Team {team['name']}: {tally(team['counts'])}, up to {team['threads']} at once.")
    if sys.stdout.isatty():
        output.say("Ctrl-C cancels it; --detach would leave it running in the background.")
    watcher = Watcher(shell.link, team["seq"], shell.link.welcome["project"])
    with contextlib.closing(watcher), _live(progress) as live:
        ended = False
        while not ended:
            lines = []
            for event in shell.run(watcher.next_events()):
                subject, _, status = event["type"].partition("_")
                if ended or event["data"].get("team_id") != team["id"]:
                    continue
                if subject == "team":
                    ended = status != "cancelling"
                elif (line := progress.apply(status, event["data"])) and not (live and status == "running"):
                    lines.append(line)
            if lines:
                output.say("\n".join(lines))
