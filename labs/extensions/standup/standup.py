"""A slash command, a status segment, a hook and a permission rule."""

from typing import Any


def standup(use: Any) -> str:
    goals = [goal for goal in use.call("goals.list") if use.text in ("", goal["owner"])]
    lines = (f"{goal['owner'] or 'nobody'}: {goal['objective']} ({goal['status']})" for goal in goals)
    return "\n".join(lines) or "No goals."


def unowned(overview: dict[str, Any]) -> str | None:
    count = sum(goal["status"] == "queued" for goal in overview["goals"])
    return f"{count} up for grabs" if count else None


def activate(api: Any) -> None:
    api.command("standup", standup, "Who is on which goal. /standup NAME shows one peer's.")
    api.segment(unowned)
    api.hook("journal", on="goal_completed", command='cat >> "$HOME/roost-journal.jsonl"')
    api.deny("git push *")
