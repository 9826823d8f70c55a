"""`roost config` and `roost trust`."""

import fcntl
import json
import os
from typing import Any

import click

from ...peers.protocol import RoostError
from ...peers.protocol.home import open_private
from ...peers.protocol.secrets import REDACTED
from .. import output, suggest
from ..declare import command, group
from ..shell import Shell

_in_project = click.option("--project", is_flag=True, help="In this workspace's .roost/ instead of your own file.")


@group
def config(shell: Shell) -> None:
    """Read and change settings. Alone, it lists them.

    Your own file is config.toml in ROOST_HOME, which is ~/.roost by default.
    """
    _list(shell)


def written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _list(shell: Shell) -> None:
    def describe(found: list[dict[str, Any]]) -> str:
        rows = [(setting["key"], written(setting["value"]), setting["source"]) for setting in found]
        return output.table([("KEY", "VALUE", "FROM"), *rows])

    shell.report(shell.call("config.list"), describe)


@command(config, "list")
def list_(shell: Shell) -> None:
    """List every setting in force here, and where it comes from. Secrets are hidden."""
    _list(shell)


@command(config)
@click.argument("key", shell_complete=suggest.settings)
def get(shell: Shell, key: str) -> None:
    """Print one setting as it is in force here, with any secret in it."""
    shell.report(shell.call("config.get", key=key), lambda setting: written(setting["value"]))


@command(config, "set", context_settings={"ignore_unknown_options": True})
@click.argument("key", shell_complete=suggest.settings)
@click.argument("value")
@_in_project
def set_(shell: Shell, key: str, value: str, project: bool) -> None:
    """Write a setting to your configuration file, keeping its format and comments."""
    change(shell, key, value, project)


@command(config)
@click.argument("key", shell_complete=suggest.settings)
@_in_project
def unset(shell: Shell, key: str, project: bool) -> None:
    """Remove a setting from your configuration file."""
    change(shell, key, "", project)


def change(shell: Shell, spelt: str, text: str, project: bool) -> None:
    from ...daemon.config import edit, files, keys, layers
    from ...peers.user_files import replace_file

    try:
        key = keys.find(tuple(spelt.split(".")))
        if REDACTED in text:
            raise keys.BadSetting(
                f"{REDACTED} stands for a secret. `roost config get {key.name}` shows the real value."
            )
        value = key.read(text) if text else None
        shell.home.create()
        with open(shell.home.config_lock, "a", opener=open_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            candidates = _candidates(shell, project)
            path = files.choose(candidates) or candidates[0]
            before = files.read_bytes(path) if os.path.exists(path) else b""
            after = edit.edited(path, before, key, value)
            if project and key.path in layers.machine_wide(files.understand(path, after).layer, {}):
                raise keys.BadSetting(f"{layers.ONLY_THE_USERS} Set {key.name} without --project.")
            # The user's own edit keeps their trust, but does not extend it to what they have not read.
            if project and (not before or shell.call("config.trusted", digest=files.digest_of(before))):
                shell.call("config.trust", digest=files.digest_of(after))
            replace_file(path, after, new_mode=0o600)
    except keys.BadSetting as error:
        raise RoostError("INVALID_CONFIG", f"Nothing was changed: {error}") from None
    except OSError as error:
        raise RoostError("INVALID_CONFIG", f"Cannot write {error.filename}: {error.strerror}.") from None
    done = f"{key.name} is unset" if value is None else f"{key.name} = {written(value)}"
    shell.report({"key": key.name, "value": value, "source": path}, lambda _: f"{done} in {path}")
    if value is not None and key.path[0] != keys.PROFILES:
        in_force = shell.afresh().call("config.get", key=key.name)
        if in_force["value"] != value and in_force["source"] != "default":
            shown = next(each["value"] for each in shell.afresh().call("config.list") if each["key"] == key.name)
            output.note(f"roost: Here it is still {written(shown)}, from {in_force['source']}.")


def _candidates(shell: Shell, project: bool) -> tuple[str, ...]:
    from ...daemon.config import files

    if project:
        return files.candidates(files.project_folder(shell.run(shell.link.connect())["workspace"]))
    named = shell.link.hello["config"]
    return (named,) if named else files.candidates(shell.home.path)


@command(None)
@click.option("--revoke", is_flag=True, help="Withdraw all trust in this project.")
def trust(shell: Shell, revoke: bool) -> None:
    """Let this workspace's settings, templates, agents, skills and extensions take effect, until they change."""
    if revoke:
        shell.call("config.revoke")
        shell.report({"trusted": False}, lambda _: "This project's own settings are no longer trusted.")
        return
    from ...peers import flow

    # Not through `shell.call`, which would first warn that these very settings are not trusted.
    file = flow.run(shell.link.call("config.project", {}))
    digests = {**({file["path"]: file["digest"]} if file["path"] else {}), **file["templates"]}
    for digest in digests.values():
        flow.run(shell.link.call("config.trust", {"digest": digest}))
    settings = "".join(f"\n  {key} = {json.dumps(value)}" for key, value in file["settings"].items())
    lines = [f"Trusted {path}{':' + settings if path == file['path'] else ''}" for path in digests]
    nothing = "This workspace has nothing in .roost/ that could take effect, so there is nothing to trust."
    shell.report({**file, "trusted": bool(digests)}, lambda _: "\n".join(lines) or nothing)
