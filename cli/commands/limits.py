"""`roost limits`: the settings that bound work, in one place."""

import contextlib
import re

import click

from ...peers import rpc
from ...peers.protocol import RoostError
from ...peers.protocol.durations import parse_duration
from .. import output
from ..declare import command
from ..shell import Shell
from .config import change_setting

_LIMIT_KEY = re.compile(r"(^|\.)(limits\.|max_)|_(seconds|ms)$")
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
    found = [limit for limit in shell.call(rpc.config.list()) if _LIMIT_KEY.search(limit["key"])]
    if name:
        found = [_find_limit(shell, found, name)]
    if value is None:
        shell.report(found, lambda _: _describe(shell, found, with_tip=not name))
    else:
        key = found[0]["key"]
        change_setting(shell, key, "" if value == "default" else _in_seconds(key, value), project)


def _in_seconds(key: str, value: str) -> str:
    """Convert a duration such as `5m` for a limit that is in seconds. Any other value is returned as it is."""
    if key.endswith("_seconds"):
        with contextlib.suppress(ValueError):  # Writing the setting then gives the better error.
            return str(parse_duration(value)).removesuffix(".0")
    return value


def _find_limit(shell: Shell, found: list[rpc.Setting], name: str) -> rpc.Setting:
    """Find the one limit whose key ends with `name`, ignoring case, `-` and `_`, or raise an error with a hint."""

    def normalized(key: str) -> str:
        return re.sub("[-_]", "", f".{key}").lower()

    matching = [limit for limit in found if normalized(limit["key"]).endswith(normalized(name))]
    if len(matching) == 1:
        return matching[0]
    import difflib

    if matching:
        near = [limit["key"] for limit in matching]
    else:
        by_last_part = {limit["key"].rpartition(".")[2]: limit["key"] for limit in found}
        near = [by_last_part[part] for part in difflib.get_close_matches(name, by_last_part, 1)]
    hint = f"Did you mean {' or '.join(near)}?" if near else f"`{shell.as_typed('limits')}` lists them."
    raise RoostError("INVALID_PARAMS", f"{name!r} names {'several limits' if matching else 'no limit'}. {hint}")


def _describe(shell: Shell, found: list[rpc.Setting], *, with_tip: bool) -> str:
    rows = [(limit["key"], _NO_LIMIT if limit["value"] is None else limit["value"], limit["source"]) for limit in found]
    tip = f"\n`{shell.as_typed('limits NAME VALUE')}` sets one." if with_tip else ""
    return output.table([("LIMIT", "VALUE", "FROM"), *rows]) + tip
