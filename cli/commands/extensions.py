"""`roost extensions`."""

import contextlib
import os
import sys
from typing import Any

import click

from ...peers.protocol import Json, RoostError
from .. import output
from ..declare import command, group
from ..shell import Shell

_SCOPES = click.Choice(["user", "project"])
_USES = {
    "commands": "/{} in a session",
    "teams": "`roost team run {}`",
    "goals": "`roost goals add --template {}`",
    "agents": "`roost ask --agent {} PROMPT`",
}
_id = click.argument("id")
_scope = click.option("--scope", type=_SCOPES, help="By default, the project's if it has one of that id.")
_trust = click.option("--trust", is_flag=True, help="Run its Python code, now and in sessions, until it changes.")


@group
def extensions(shell: Shell) -> None:
    """Add tools, agents, skills, goals, teams and commands. Alone, it lists the packages."""
    _list(shell)


def _absolute(shell: Shell, folder: str) -> str:
    """As with other files, it is tried here and then where --path says."""
    folder = os.path.expanduser(folder)
    return os.path.abspath(folder if os.path.lexists(folder) else os.path.join(shell.link.hello["path"], folder))


def _names(contributes: dict[str, list[str]]) -> dict[str, str]:
    return {kind: ", ".join(names) for kind, names in contributes.items()}


def describe_problem(each: Json) -> str:
    return f"{each['id']} ({each['scope']}) is {each['status']}: {each['problem']}"


def troubled(shell: Shell) -> list[Json]:
    return [each for each in shell.call("extensions.list") if each["problem"]]


def _list(shell: Shell) -> None:
    def describe(found: list[Json]) -> str:
        if not found:
            return f"No extensions. `{shell.spell('extensions install FOLDER')}` adds one."
        rows = [
            (each["id"], each["version"], each["scope"], each["status"], " ".join(each["contributes"]))
            for each in found
        ]
        return output.table([("ID", "VERSION", "SCOPE", "STATUS", "ADDS"), *rows])

    shell.report(shell.call("extensions.list"), describe)


@command(extensions)
@click.argument("folder")
def validate(shell: Shell, folder: str) -> int:
    """Check a package without running any of its code. It exits 0 or 1."""
    found = shell.call("extensions.validate", path=_absolute(shell, folder))
    if not found["valid"]:
        shell.report(found, lambda _: f"{folder} is not valid. {found['problem']}")
        return 1
    shell.report(
        found, lambda _: f"{found['id']} {found['version']} is valid.\n{output.fields(**_names(found['contributes']))}"
    )
    return 0


def _trusted(shell: Shell, each: Json) -> Json:
    from ...peers.extensions import loading
    from ..session.extensions import built_in

    if not each["digest"]:
        return each
    named = {key: each[key] for key in ("id", "scope", "digest")}
    try:
        # What it prints is no part of this command's result.
        with contextlib.redirect_stdout(sys.stderr):
            added = loading.load(shell.call("extensions.code", **named), built_in())
        declared = {"settings": added.settings, "commands": list(added.commands)}
    except loading.Failed as error:
        declared = {"problem": str(error)}
    return shell.call("extensions.declare", **named, declared=declared)


def _conclude(shell: Shell, each: Json, done: str) -> None:
    if each["problem"]:
        raise RoostError("INVALID_STATE", f"{describe_problem(each)} It is installed, but contributes nothing.")
    replaced = " Here the project's takes its place." * (each["status"] == "replaced")
    heading = f"{done} {each['id']} {each['version']} for the {each['scope']}.{replaced}"
    uses = [use.format(names[0]) for kind, use in _USES.items() if (names := each["contributes"].get(kind))]
    tip = f"\nTry {', or '.join(uses)}." if uses else ""
    shell.report(each, lambda _: f"{heading}\n{output.fields(**_names(each['contributes']))}{tip}")


@command(extensions)
@click.argument("folder")
@click.option("--scope", type=_SCOPES, default="user", help="With project, in this workspace's .roost/.")
@click.option("--link", is_flag=True, help="Use the folder where it is, instead of a copy.")
@click.option("--replace", is_flag=True, help="Take the place of the one with its id.")
@_trust
def install(shell: Shell, folder: str, trust: bool, **terms: Any) -> None:
    """Check a package and put it in force, in running sessions too."""
    each = shell.call("extensions.install", path=_absolute(shell, folder), runtime=trust, **terms)
    _conclude(shell, _trusted(shell, each) if trust else each, "Linked" if terms["link"] else "Installed")


@command(extensions, "list")
def list_(shell: Shell) -> None:
    """List your packages and this project's."""
    _list(shell)


@command(extensions)
@_id
@_scope
def show(shell: Shell, **named: Any) -> None:
    """Show a package, and what it contributes."""

    def describe(each: Json) -> str:
        return output.fields(**{key: each[key] for key in each if key != "contributes"}, **_names(each["contributes"]))

    shell.report(shell.call("extensions.show", **named), describe)


@command(extensions)
def doctor(shell: Shell) -> int:
    """Say which packages are broken or untrusted, and why. It exits 1 if any is."""
    found = troubled(shell)
    report = "\n".join(map(describe_problem, found)) or "No extension has a problem."
    shell.report({"ok": not found, "problems": found}, lambda _: report)
    return int(bool(found))


@command(extensions)
@_id
@_scope
@_trust
def enable(shell: Shell, trust: bool, **named: Any) -> None:
    """Put a disabled package in force again, or with --trust, one that has changed."""
    each = shell.call("extensions.enable", **named)
    _conclude(shell, _trusted(shell, each) if trust else each, "Enabled")


@command(extensions)
@_id
@_scope
def disable(shell: Shell, **named: Any) -> None:
    """Keep a package, but let it contribute nothing."""
    shell.report(
        shell.call("extensions.disable", **named), lambda each: f"Disabled {each['id']} for the {each['scope']}."
    )


@command(extensions)
@_id
@_scope
def remove(shell: Shell, **named: Any) -> None:
    """Delete a package. A linked one's source stays."""

    def describe(each: Json) -> str:
        return f"Removed {each['path']}." + (f" Its source, {each['link']}, stays." if each["link"] else "")

    shell.report(shell.call("extensions.remove", **named), describe)
