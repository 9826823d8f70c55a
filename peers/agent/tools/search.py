"""Searching with `git grep`, which knows what is ignored, follows no link, and can be stopped in a slow pattern."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import trio

from ...link import new_key
from ...protocol import Json
from .consent import Consent
from .files import located
from .results import Mistake, ToolResult, schema

SEARCH = schema(
    "search",
    "Find lines that match `pattern`, a POSIX extended regular expression, in the files under `path` whose names "
    "match `glob`. Without a pattern, list those files. What git ignores is left out.",
    pattern="string?",
    path="string?",
    glob="string?",
    ignore_case="boolean?",
)

_MAX_FOUND_BYTES = 4 << 20
_MAX_FILES, _MAX_LINES, _LINE_CHARACTERS = 2000, 200, 300
_GREP = ("git", "-c", "core.fsmonitor=false", "grep", "-z", "--no-color", "--no-column", "--no-full-name")


class Search:
    def __init__(
        self,
        consent: Consent,
        directory: str,
        environment: dict[str, str],
        seconds: float,
        redact: Callable[[str], str],
    ) -> None:
        self._consent, self._directory, self._seconds, self._redact = consent, directory, seconds, redact
        self._environment = {name: value for name, value in environment.items() if not name.endswith("_PATHSPECS")}

    async def find(self, pattern: str = "", path: str = "", glob: str = "", ignore_case: bool = False) -> ToolResult:
        named = located(path or ".", self._directory)
        root = Path(os.path.realpath(named))
        async with self._consent.to("read", paths=[named], screened=True):
            if not root.exists():
                raise Mistake(f"There is no file or folder {path}.")
            folder = root if root.is_dir() else root.parent
            names = f":(glob){'' if '/' in glob else '**/'}{glob}" if glob else "."
            # No file holds a fresh key, so all are listed, empty ones too.
            wanted = ["-nIE", *["-i"] * ignore_case, "-e", pattern] if pattern else ["-LF", "-e", new_key()]
            wanted += ["--exclude-standard", "--", names if root == folder else f":(literal){root.name}"]
            try:
                found, is_whole = await self._grep(["--untracked", *wanted], folder)
            except Mistake:  # The folder may be in no repository.
                found, is_whole = await self._grep(["--no-index", *wanted], folder)
        hits = re.findall(r"([^\0]+)\0(\d+)\0([^\n]*)\n" if pattern else r"([^\0]+)\0()()", self._redact(found))
        files = list(dict.fromkeys(f"{folder}/{name}" for name, _, _ in hits))
        readable = set(await self._consent.readable(files[:_MAX_FILES]))
        here = os.path.join(os.path.realpath(self._directory), "")
        lines = [
            f"{folder}/{name}".removeprefix(here) + (number and f":{number}:{_brief(text)}")
            for name, number, text in hits
            if f"{folder}/{name}" in readable
        ]
        if len(lines) > _MAX_LINES or len(files) > _MAX_FILES or not is_whole:
            lines[_MAX_LINES:] = ["[roost: the rest is cut; narrow the search]"]
        return ToolResult("\n".join(lines) or "Nothing was found.")

    async def _grep(self, arguments: list[str], folder: Path) -> tuple[str, bool]:
        streams: Json = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = await trio.lowlevel.open_process([*_GREP, *arguments], cwd=folder, env=self._environment, **streams)
        assert process.stdout and process.stderr
        found, is_whole = bytearray(), False
        async with process.stdout, process.stderr:
            try:
                with trio.move_on_after(self._seconds):
                    while len(found) < _MAX_FOUND_BYTES and (data := await process.stdout.receive_some()):
                        found += data
                    is_whole = len(found) < _MAX_FOUND_BYTES and await process.wait() is not None
            finally:
                process.kill()
                with trio.CancelScope(shield=True):
                    await process.wait()
            if is_whole and process.returncode not in (0, 1):
                complaint = await process.stderr.receive_some()
                raise Mistake(f"The search failed: {complaint.decode(errors='replace').strip()}")
        return found.decode(errors="replace"), is_whole


def _brief(line: str) -> str:
    return line.rstrip("\r") if len(line) <= _LINE_CHARACTERS else f"{line[:_LINE_CHARACTERS]}…"
