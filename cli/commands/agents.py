"""`roost agents`: what is running, and what could."""

from typing import Any

from .. import output
from ..declare import command, group
from ..shell import Shell


@group
def agents(shell: Shell) -> None:
    """See what is running in this project."""
    _view(shell)


@command(agents)
def view(shell: Shell) -> None:
    """List the tasks and goals that are running now."""
    _view(shell)


@command(agents)
def definitions(shell: Shell) -> None:
    """List the agent definitions and skills in force here, and the files that are not, with the cause."""

    def describe(found: dict[str, Any]) -> str:
        agents = [
            (
                each["name"],
                _tools(each["tools"]),
                each["model"] or "-",
                each["source"],
                output.headline(each["description"]),
            )
            for each in found["definitions"]
        ]
        skills = [(each["name"], each["path"], output.headline(each["description"])) for each in found["skills"]]
        parts = [
            output.table([("AGENT", "TOOLS", "MODEL", "FROM", "DESCRIPTION"), *agents]),
            skills and output.table([("SKILL", "FROM", "DESCRIPTION"), *skills]),
            "\n".join(f"Not in force: {problem}" for problem in found["problems"]),
        ]
        return "\n\n".join(part for part in parts if part)

    shell.report(shell.call("agents.definitions"), describe)


def _tools(globs: list[str] | None) -> str:
    return "all" if globs is None else ",".join(globs).replace("*,!", "all but ", globs[:1] == ["*"]) or "none"


def _view(shell: Shell) -> None:
    def describe(found: list[dict[str, Any]]) -> str:
        if not found:
            return f"Nothing is running. Try `{shell.spell('team run FILE')}` or `{shell.spell('goals work')}`."
        rows = [
            (run["id"], run["runner"] or "command", run["peer"], output.clock(run["started_at"]), run["subject"])
            for run in found
        ]
        return output.table([("RUN", "RUNNER", "FOR", "STARTED", "WORKING ON"), *rows])

    shell.report(shell.call("runs.list"), describe)
