"""`roost repair` and `roost export`."""

import time
from datetime import UTC, datetime

import click

from ...peers import lifecycle, rpc
from ...peers.protocol.durations import span
from .. import output
from ..declare import command
from ..shell import Shell


@command(None)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def repair(shell: Shell, yes: bool) -> None:
    """Replace a damaged database with its newest sound backup.

    What happened since that backup is lost, in every project. The damaged file is kept, and goals are left paused.
    """
    from ...daemon.safekeeping import repair as repairing

    backup = repairing.choose(shell.home)
    since = datetime.fromtimestamp(backup.taken_at, UTC)
    age = span(time.time() - backup.taken_at)
    loss = f"All that happened since {since.astimezone():%Y-%m-%d %H:%M %Z}, {age} ago,"
    if not yes:
        if not shell.is_interactive():
            refusal = f"{loss} would be lost, and there is no terminal to confirm that on. Add --yes."
            raise click.UsageError(refusal, click.get_current_context())
        click.confirm(f"{loss} will be lost. Restore {backup.path}?", abort=True)
    with lifecycle.kept_down(shell.home):
        kept = repairing.restore(shell.home, backup)
    lines = [f"Restored {backup.path}.", f"{loss} is lost."]
    if kept:
        lines.append(f"The damaged database is kept as {kept}.")
    lines.append("Goals are paused, since some may have been done meanwhile. `roost goals resume ID` takes one up.")
    lines.append("New ids skip ahead, so that none from the lost time is used again.")
    shell.report({"restored": backup.path, "lost_since": since.isoformat(), "kept": kept}, "\n".join(lines))


@command(None)
def export(shell: Shell) -> None:
    """Print this project's data as JSON lines, each with a `table` and a `row`."""
    cursor: dict[str, int] | None = {}
    while cursor is not None:
        page = shell.call(rpc.database.export(**cursor))
        output.json_lines(*({"table": page["table"], "row": row} for row in page["rows"]))
        cursor = page["next"]
