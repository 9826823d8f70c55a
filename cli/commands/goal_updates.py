"""The commands of `roost goals` by which an owner says how its goal stands. Each takes flags or one JSON object."""

from typing import Any

import click

from .. import goal_view, suggest
from ..declare import Duration, command, free_text, json_object, together
from ..shell import Shell, advising


def _goal_first(ctx: click.Context, param: click.Parameter, typed: str) -> list[Any]:
    return [] if ctx.params.get("text") else suggest.open_goals(ctx, param, typed)


def _understood(text: str, plain: str, **flags: Any) -> dict[str, Any]:
    """`[ID] [TEXT | JSON]` and the flags. Text that is not JSON is the field `plain`."""
    first, _, rest = text.partition(" ")
    is_id = first[:1] == "g" and first[1:].isdigit()
    text = rest.strip() if is_id else text
    given = json_object(text) if text.startswith("{") else {plain: text} if text else {}
    if "wait" in given or "request_key" in given:
        raise click.UsageError("That object has a key that no goal has.")
    return {**({"id": first} if is_id else {}), **given, **{name: value for name, value in flags.items() if value}}


_checkpoint_options = together(
    click.option("--summary", metavar="TEXT", help="Where the work stands."),
    click.option("--next-step", metavar="TEXT", help="What to do next."),
    click.option("--artifact", "artifacts", metavar="TEXT", multiple=True, help="A file or link; up to 20."),
)


_stop_options = together(
    free_text(required=False, metavar="[ID] [REASON|JSON]", shell_complete=_goal_first),
    click.option("--stop-reason", "--reason", metavar="TEXT", help="Why it stops."),
    click.option("--resume-when", metavar="TEXT", help="What must happen first."),
    _checkpoint_options,
)


def _stop(shell: Shell, method: str, text: str, flags: dict[str, Any]) -> None:
    saved = {name: value for name in ("summary", "next_step", "artifacts") if (value := flags.pop(name))}
    shell.report(shell.call(method, **_understood(text, "stop_reason", checkpoint=saved, **flags)), goal_view.line)


@command(None)
@free_text(required=False, metavar="[ID] [SUMMARY|JSON]", shell_complete=_goal_first)
@_checkpoint_options
def checkpoint(shell: Shell, text: str, **flags: Any) -> None:
    """Save where the work stands, without stopping."""
    saved = shell.call("goals.checkpoint", **_understood(text, "summary", **flags))
    shell.report(saved, lambda goal: f"{goal['id']} has a new checkpoint: {goal['checkpoint']['summary']}")


@command(None)
@_stop_options
def blocked(shell: Shell, text: str, **flags: Any) -> None:
    """Stop a goal that needs the person, who gets a notice."""
    _stop(shell, "goals.blocked", text, flags)


@command(None)
@_stop_options
@click.option("--at", "resume_at", metavar="TIME", help="Resume at this ISO 8601 time, with a zone.")
@click.option("--for", "resume_in", type=Duration(), help="Resume after this long.")
@click.option("--on-message", "resume_on_message", is_flag=True, help="Resume when its owner is sent a message.")
@click.option(
    "--on-goal",
    "resume_after_goal",
    metavar="ID",
    shell_complete=suggest.open_goals,
    help="Resume when that goal ends.",
)
@click.option("--on-team", "resume_after_team", metavar="NAME", help="Resume when that team ends.")
def waiting(shell: Shell, text: str, **flags: Any) -> None:
    """Stop a goal until something happens. Waiting spends none of its budgets."""
    _stop(shell, "goals.waiting", text, flags)


@command(None)
@free_text(required=False, metavar="[ID] [SUMMARY|JSON]", shell_complete=_goal_first)
@click.option("--evidence", metavar="JSON", help="{summary, checks: [{criterion, status, evidence}]}.")
@click.option("--summary", metavar="TEXT", help="What was done.")
@click.option(
    "--passed", nargs=2, metavar="CRITERION EVIDENCE", multiple=True, help="One criterion, and what shows it."
)
@click.option("--next/--no-next", "keep_working", default=None, help="Whether to take the next goal too.")
def complete(
    shell: Shell, text: str, evidence: str | None, summary: str | None, passed: Any, keep_working: bool | None
) -> None:
    """Mark a goal as done, by default the acting peer's. Its check, if it has one, runs now."""
    from ...peers.completion import complete_goal

    checks = [{"criterion": criterion, "status": "passed", "evidence": shown} for criterion, shown in passed]
    # A bare number is an id here, as for the other commands that take one.
    said = _understood(f"g{text}" if text.isdigit() else text, "summary", summary=summary, checks=checks)
    id = said.pop("id", None)
    said = {**(json_object(evidence) if evidence else {}), **said}
    with advising("EVIDENCE_REQUIRED", "Give --summary TEXT, and for each one --passed CRITERION EVIDENCE."):
        goal = shell.run(complete_goal(shell.link, id, said.get("evidence", said) or None, keep_working))
    shell.report(goal, lambda _: "\n".join(map(goal_view.line, filter(None, (goal, goal["next"])))))


@command(None)
@click.option("--tokens", type=click.IntRange(0), required=True, metavar="N", help="Input and output together.")
@click.option("--cost", "cost_usd", type=float, metavar="USD", help="What it cost.")
@click.option("--call", metavar="ID", help="The model call's id, so that a repeat is not counted.")
def charge(shell: Shell, **used: Any) -> None:
    """Report a model call's usage, against the goal of the run or the acting peer."""

    def describe(result: dict[str, Any]) -> str:
        goal, again = result["goal"], "" if result["counted"] else "That call was already counted. "
        return again + (f"{goal['id']} {goal['status']}: {goal_view.usage(goal)}" if goal else "No goal is active.")

    shell.report(shell.call("usage.report", **used), describe)


COMMANDS = (complete, checkpoint, blocked, waiting, charge)
