"""`roost agents`: what is running, and what could."""

from ...peers import rpc
from .. import output
from ..declare import command, group
from ..shell import Shell


@group
def agents(shell: Shell) -> None:
    """See what is running in this project."""
    _list_running(shell)


@command(agents)
def view(shell: Shell) -> None:
    """List the tasks and goals that are running now."""
    _list_running(shell)


@command(agents)
def definitions(shell: Shell) -> None:
    """List the agent definitions and skills in force here, and the files that are not, with the cause."""
    shell.report(shell.call(rpc.agents.definitions()), _describe_definitions)


def _describe_definitions(found: rpc.Definitions) -> str:
    agent_rows = [
        (
            agent["name"],
            _describe_tools(agent["tools"]),
            agent["model"] or "-",
            agent["source"],
            output.headline(agent["description"]),
        )
        for agent in found["definitions"]
    ]
    skill_rows = [(skill["name"], skill["path"], output.headline(skill["description"])) for skill in found["skills"]]
    return output.joined(
        "\n\n",
        output.table([("AGENT", "TOOLS", "MODEL", "FROM", "DESCRIPTION"), *agent_rows]),
        output.table([("SKILL", "FROM", "DESCRIPTION"), *skill_rows]) if skill_rows else None,
        "\n".join(f"Not in force: {problem}" for problem in found["problems"]),
    )


def _describe_tools(globs: list[str] | None) -> str:
    """Put a definition's tool globs in words. For example, `["*", "!shell"]` becomes "all but shell"."""
    if globs is None:
        return "all"
    listed = ",".join(globs)
    if listed.startswith("*,!"):
        return f"all but {listed.removeprefix('*,!')}"
    return listed or "none"


def _list_running(shell: Shell) -> None:
    def describe(found: list[rpc.LiveRun]) -> str:
        if not found:
            return f"Nothing is running. Try `{shell.as_typed('team run FILE')}` or `{shell.as_typed('goals work')}`."
        rows = [
            (run["id"], run["runner"] or "command", run["peer"], output.local_time(run["started_at"]), run["subject"])
            for run in found
        ]
        return output.table([("RUN", "RUNNER", "FOR", "STARTED", "WORKING ON"), *rows])

    shell.report(shell.call(rpc.runs.list()), describe)
