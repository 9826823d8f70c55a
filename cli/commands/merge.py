"""The command behind both `team merge` and `goals merge`."""

from collections.abc import Callable

import click

from ...peers import rpc
from ..declare import command
from ..shell import Shell


def merge_command(list_unmerged: Callable[..., rpc.Call[rpc.MergePlan]], what: str) -> click.Command:
    """Declare a `merge` command. `list_unmerged` is the method that lists the work, and `what` is for the help.

    The method gets any argument that the caller adds to the command, such as a team's name.
    """

    @command(None, help=f"Bring {what} into this checkout, in order. It stops cleanly at a conflict or a failed check.")
    @click.option(
        "--verify", "--check", metavar="CMD", help="A shell line, or one named in `checks`, to pass each time."
    )
    @click.option("--resolved", metavar="ID", multiple=True, help="You have merged this one by hand: go on after it.")
    @click.option("--skip", metavar="ID", multiple=True, help="Leave this one out. A later merge tries it again.")
    def merge(
        shell: Shell, verify: str | None, skip: tuple[str, ...], resolved: tuple[str, ...], **which: str | None
    ) -> None:
        from ...peers import merging

        for name in skip:
            if name and name in resolved:
                message = f"Give {name!r} to --skip or to --resolved, not both."
                raise click.UsageError(message, click.get_current_context())
        result = shell.run(merging.merge(shell.link, list_unmerged(**which), verify, skip, resolved))
        lines = [f"Merged {', '.join(result.merged) or 'nothing'}.", *result.notes]
        shell.report(result._asdict(), "\n".join(lines))

    return merge
