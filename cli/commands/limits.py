"""`roost limits`: the settings that bound work, in one place."""

import contextlib
import re
from typing import Any

import click

from ...peers.protocol import RoostError
from ...peers.protocol.durations import parse_duration
from .. import output
from ..declare import command
from ..shell import Shell
from .config import change

_LIMIT = re.compile(r"(^|\.)(limits\.|max_)|_(seconds|ms)$")
_NO_LIMIT = "none"


@command(None, context_settings={"ignore_unknown_options": True})
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--project", is_flag=True, help="Set it in this workspace's .roost/ instead of your own file.")
def limits(shell: Shell, name: str | None, value: str | None, project: bool) -> None:
    """Show every limit and cap, or set one.

    NAME is a key or its end, as in `limits max_requests 50`. The VALUE `default` takes your own setting away.
    A limit in seconds also takes a duration such as 5m.
    """
    found = [each for each in shell.call("config.list") if _LIMIT.search(each["key"])]
    if name:
        found = [_named(shell, found, name)]
    if value is None:
        shell.report(found, lambda _: _describe(shell, found, with_tip=not name))
    else:
        change(shell, found[0]["key"], "" if value == "default" else _in_its_unit(found[0]["key"], value), project)


def _in_its_unit(key: str, value: str) -> str:
    if key.endswith("_seconds"):
        with contextlib.suppress(ValueError):  # The setting says what it takes.
            return str(parse_duration(value)).removesuffix(".0")
    return value


def _named(shell: Shell, found: list[dict[str, Any]], name: str) -> dict[str, Any]:
    def plain(key: str) -> str:
        return re.sub("[-_]", "", f".{key}").lower()

    matching = [each for each in found if plain(each["key"]).endswith(plain(name))]
    if len(matching) == 1:
        return matching[0]
    import difflib

    by_end = {each["key"].rpartition(".")[2]: each["key"] for each in found}
    near = [each["key"] for each in matching] or [by_end[end] for end in difflib.get_close_matches(name, by_end, 1)]
    hint = f"Did you mean {' or '.join(near)}?" if near else f"`{shell.spell('limits')}` lists them."
    raise RoostError("INVALID_PARAMS", f"{name!r} names {'several limits' if matching else 'no limit'}. {hint}")


def _describe(shell: Shell, found: list[dict[str, Any]], *, with_tip: bool) -> str:
    rows = [(each["key"], _NO_LIMIT if each["value"] is None else each["value"], each["source"]) for each in found]
    tip = f"\n`{shell.spell('limits NAME VALUE')}` sets one." if with_tip else ""
    return output.table([("LIMIT", "VALUE", "FROM"), *rows]) + tip
