"""The versions of the programs that Roost works with, and which of them are too old."""

import os
import re
import subprocess
import tempfile
from typing import NamedTuple

Version = tuple[int, ...]
_PATIENCE_SECONDS = 15
_ARCHIVED_CODEX_ADAPTER = "@zed-industries/codex-acp"


class Support(NamedTuple):
    oldest: Version
    """An older one lacks something that Roost needs."""
    tested: Version = ()
    """The one that `make test-agents` runs."""


SUPPORT = {
    "git": Support((2, 34)),
    "claude": Support((2, 1, 118), (2, 1, 358)),  # Hooks that call an MCP tool.
    "codex": Support((0, 149), (0, 177, 4)),  # Hooks that call an MCP tool, and `codex queue`.
    "gemini": Support((0, 26), (0, 72, 0)),  # Hooks.
    "opencode": Support((1, 1), (1, 19, 5)),  # The event `permission.asked`.
    "claude-agent-acp": Support((), (0, 117, 1)),
    "codex-acp": Support((), (2, 14, 1)),
}
"""By the name of the program."""


class Finding(NamedTuple):
    version: str | None = None
    problem: str | None = None
    """Why it cannot work."""
    remark: str | None = None


def spell(version: Version) -> str:
    return ".".join(map(str, version))


def examine(name: str, path: str) -> Finding:
    """Ask the program at `path` for its version."""
    if f"/{_ARCHIVED_CODEX_ADAPTER}" in os.path.realpath(path):
        return Finding(
            problem=f"{path} is from {_ARCHIVED_CODEX_ADAPTER}, which is archived and too old for current models. "
            f"Run `npm uninstall -g {_ARCHIVED_CODEX_ADAPTER}`, then `npm install -g @agentclientprotocol/codex-acp`."
        )
    support, version = SUPPORT[name], _version_of(path)
    if not version:
        return Finding(remark=f"`{path} --version` gave no version, so it may be too old or broken.")
    shown = spell(version)
    if version < support.oldest:
        return Finding(shown, f"{name} {shown} is too old: Roost needs {spell(support.oldest)} or later.")
    if version < support.tested:
        tested = spell(support.tested)
        return Finding(shown, remark=f"{name} {shown} may be too old: Roost is tested with {tested}.")
    return Finding(shown)


def _version_of(path: str) -> Version | None:
    # A file, since a child that outlives the program would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.DEVNULL}
            subprocess.run([path, "--version"], check=True, timeout=_PATIENCE_SECONDS, **streams)
        except (OSError, subprocess.SubprocessError):
            return None
        output.seek(0)
        found = re.search(rb"(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?", output.read(4096))
    return tuple(map(int, found.groups(b"0"))) if found else None
