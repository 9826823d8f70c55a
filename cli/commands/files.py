"""`roost files`: who touches what."""

import os
from typing import Any

import click

from .. import output, suggest
from ..declare import Duration, command, group
from ..shell import Shell

_paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True, shell_complete=suggest.paths)
_any_paths = click.argument("paths", metavar="[PATH...]", nargs=-1, shell_complete=suggest.paths)


@group
def files(shell: Shell) -> None:
    """Claim files, and check a write or a command before it is made. Alone, it lists claims and edits."""
    _list(shell)


def describe_records(records: list[dict[str, Any]], here: str) -> str:
    rows = [
        (
            record["path"] if record["workspace"] == here else f"{record['workspace']}/{record['path']}",
            record["kind"],
            record["peer"] + ("" if record["online"] else " (offline)"),
            output.clock(record["since"]),
            record["expires_at"] and output.clock(record["expires_at"]),
            record["reason"],
        )
        for record in records
    ]
    return output.table([("PATH", "KIND", "PEER", "SINCE", "UNTIL", "REASON"), *rows])


def _list(shell: Shell) -> None:
    found = shell.call("files.list")
    example = f"No claims or uncommitted edits are recorded. Try `{shell.spell('files claim src/')}`."
    shell.report(found, lambda _: describe_records(found, shell.link.welcome["workspace"]) if found else example)


def _confirm(shell: Shell, verb: str, records: list[dict[str, Any]], otherwise: str) -> None:
    paths = ", ".join(dict.fromkeys(record["path"] for record in records))
    shell.report(records, lambda _: f"{verb} {paths}" if records else otherwise)


@command(files, "list")
def list_(shell: Shell) -> None:
    """List the claims and uncommitted edits in this project."""
    _list(shell)


@command(files)
@_paths
@click.option("--reason", metavar="TEXT", help="Shown to those who run into it.")
@click.option("--ttl", type=Duration(), help="End it after this long.")
def claim(shell: Shell, **asked: Any) -> None:
    """Claim files, folders or quoted globs, until release or the end of the peer's session."""
    _confirm(shell, "Claimed", shell.call("files.claim", **asked), "")


@command(files)
@_any_paths
@click.option("--peer", metavar="NAME", help="End that peer's claims instead.")
def release(shell: Shell, **asked: Any) -> None:
    """End the acting peer's claims on these paths and inside them, or with no path all of its claims."""
    none = f"{asked['peer'] or 'This peer'} has no claim{' on or inside that' if asked['paths'] else ''}."
    hint = "" if asked["peer"] else " --peer NAME ends another's."
    _confirm(shell, "Released", shell.call("files.release", **asked), none + hint)


@command(files)
@_paths
def wrote(shell: Shell, paths: tuple[str, ...]) -> None:
    """Record that the acting peer changed these files."""
    _confirm(shell, "Recorded", shell.call("files.wrote", paths=paths), "That is in no workspace.")


@command(files)
@_paths
def adopt(shell: Shell, paths: tuple[str, ...]) -> None:
    """Take over offline peers' uncommitted edits and claims in these paths."""
    _confirm(shell, "Adopted", shell.call("files.adopt", paths=paths), "No other peer has edits or claims there.")


@command(files)
@_any_paths
@click.option("--command", "line", metavar="LINE", help="A shell line. It is read, and never run.")
@click.option("--again", is_flag=True, help="Repeat the warnings that this peer was already given.")
def check(shell: Shell, paths: tuple[str, ...], line: str | None, again: bool) -> None:
    """Say what writing these paths or running LINE here would run into: ok, warn or ask. It exits 0 for all three.

    It knows only other peers' claims, and the edits that their hooks or `files wrote` recorded.
    """
    if not paths and line is None:
        raise click.UsageError("Give a path or --command.")
    if _is_like_a_command(" ".join(paths).split()):
        output.note("roost: That was read as paths. A shell line goes in --command 'LINE'.")

    def describe(result: dict[str, Any]) -> str:
        lines = [f"{finding['verdict']}: {output.indented(finding['text'])}" for finding in result["findings"]]
        earlier = " (as warned before; --again repeats that)" if result["already_told"] else ""
        if names := ",".join(result["resources"]):
            lines.append(
                f"{'' if lines else f'ok{earlier}, but it '}needs {names}: run it as `roost run {names} -- CMD`"
            )
        return "\n".join(lines) or f"ok{earlier}"

    result = shell.call("files.check", paths=paths, command=line, again=again)
    shell.report(result, describe)
    if line and not (result["findings"] or result["already_told"]) and shell.is_watched():
        output.note("That covers other peers' recorded edits, and not yours or any that only git knows of.")


def _is_like_a_command(words: list[str]) -> bool:
    if len(words) < 2 or os.path.lexists(words[0]):
        return False
    import shutil

    return bool(shutil.which(words[0]))
