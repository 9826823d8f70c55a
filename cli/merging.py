"""`team merge` and `goals merge`."""

from typing import Any

import click

from .declare import command
from .shell import Shell


def merge_command(method: str, what: str) -> click.Command:
    @command(None, help=f"Bring {what} into this checkout, in order. It stops cleanly at a conflict or a failed check.")
    @click.option(
        "--verify", "--check", metavar="CMD", help="A shell line, or one named in `checks`, to pass each time."
    )
    def merge(shell: Shell, verify: str | None, **named: Any) -> None:
        from ..peers import merging

        result = shell.run(merging.merge(shell.link, method, named, verify))
        lines = [f"Merged {', '.join(result['merged']) or 'nothing'}.", *(f"Kept {path}" for path in result["kept"])]
        shell.report(result, lambda _: "\n".join(lines))

    return merge
