"""`team merge` and `goals merge`."""

from typing import Any

import click

from ..declare import command
from ..shell import Shell


def merge_command(method: str, what: str) -> click.Command:
    @command(None, help=f"Bring {what} into this checkout, in order. It stops cleanly at a conflict or a failed check.")
    @click.option(
        "--verify", "--check", metavar="CMD", help="A shell line, or one named in `checks`, to pass each time."
    )
    @click.option("--resolved", metavar="ID", multiple=True, help="You have merged this one by hand: go on after it.")
    @click.option("--skip", metavar="ID", multiple=True, help="Leave this one out. A later merge tries it again.")
    def merge(shell: Shell, verify: str | None, skip: tuple[str, ...], resolved: tuple[str, ...], **named: Any) -> None:
        from ...peers import merging, rpc

        if both := next((name for name in skip if name in resolved), None):
            raise click.UsageError(f"Give {both!r} to --skip or to --resolved, not both.", click.get_current_context())
        result = shell.run(merging.merge(shell.link, rpc.Call(method, named), verify, skip, resolved))
        lines = [f"Merged {', '.join(result.merged) or 'nothing'}.", *result.notes]
        shell.report(result._asdict(), lambda _: "\n".join(lines))

    return merge
