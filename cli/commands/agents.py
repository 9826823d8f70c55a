"""`roost agents`: what is running."""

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
