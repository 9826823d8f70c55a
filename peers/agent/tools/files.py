"""Reading, writing and editing files. A file is changed only as the agent last saw it."""

import codecs
import difflib
import functools
import hashlib
import itertools
import os
import re
import stat
import threading
from collections.abc import Callable

import trio

from ...protocol import Json
from ...protocol.secrets import REDACTED
from ...user_files import replace_file
from .consent import Consent
from .placeholders import Placeholders
from .results import Mistake, ToolResult, schema

READ = schema(
    "read_file",
    "Read a UTF-8 text file, or `limit` lines of it from line `offset`, counting from 1.",
    path="string",
    offset="integer?",
    limit="integer?",
)
WRITE = schema(
    "write_file",
    "Create a file, with its folders, or replace all of one that you have read.",
    path="string",
    content="string",
)
EDIT = schema(
    "edit_file",
    "In a file that you have read, replace old_text, which must match exactly and only once unless replace_all.",
    path="string",
    old_text="string",
    new_text="string",
    replace_all="boolean?",
)

_MAX_FILE_BYTES = 32 << 20
_PREVIEW_LINES, _PREVIEW_WIDTH, _PREVIEW_FILE_BYTES = 20, 160, 200_000
_ONE_WRITE = threading.Lock()
"""A host's agents cannot come between each other's last look at a file and its replacement."""

Change = Callable[[bytes | None], bytes]


def located(path: str, directory: str) -> str:
    if "\0" in path:
        raise Mistake("A path cannot hold a NUL character.")
    return os.path.join(directory, os.path.expanduser(path))


class Files:
    def __init__(self, consent: Consent, directory: str, limits: Json, placeholders: Placeholders) -> None:
        self._consent, self._directory, self._limits, self._placeholders = consent, directory, limits, placeholders
        self._seen: dict[str, bytes] = {}
        self.writes = 0
        """In this turn."""

    async def read(self, path: str, offset: int = 1, limit: int = 0) -> ToolResult:
        if offset < 0 or limit < 0:
            raise Mistake("offset and limit cannot be negative.")
        named = located(path, self._directory)
        real = os.path.realpath(named)
        async with self._consent.to("read", paths=[named]):
            _require_same(named, real)
            return ToolResult(await trio.to_thread.run_sync(self._excerpt, real, max(offset, 1), limit))

    def _excerpt(self, real: str, first: int, limit: int) -> str:
        if (content := _content(real)) is None:
            raise Mistake(f"There is no file {real}.")
        lines = re.findall(r"[^\n]*\n|[^\n]+", self._placeholders.hide(_text(content)).replace("\r\n", "\n"))
        if first > max(len(lines), 1):
            raise Mistake(f"The file has only {len(lines):,} lines.")
        self._seen[real] = _digest(content)
        wanted = lines[first - 1 :][: limit or None]
        # The mark must fit too.
        room = self._limits["max_tool_output_characters"] - 100
        fitting = sum(size <= room for size in itertools.accumulate(map(len, wanted)))
        shown = wanted[: max(fitting, 1)]
        if (last := first - 1 + len(shown)) == len(lines):
            return "".join(shown) or "[roost: the file is empty]"
        return f"{''.join(shown)}[roost: cut after line {last:,} of {len(lines):,}; go on with offset={last + 1}]"

    async def write(self, path: str, content: str) -> ToolResult:
        def change(old: bytes | None) -> bytes:
            is_crlf = old and 0 < old.count(b"\n") == old.count(b"\r\n")
            return _like(old or b"", _with_crlf(content) if is_crlf else content)

        return await self._apply(path, change, len(content.encode()))

    async def edit(self, path: str, old_text: str, new_text: str, replace_all: bool = False) -> ToolResult:
        if not old_text or old_text == new_text:
            raise Mistake("old_text must not be empty, and new_text must differ from it.")
        # The model is shown every line end as \n.
        pattern = re.compile("\r?\n".join(map(re.escape, re.split("\r?\n", old_text))))

        def change(old: bytes | None) -> bytes:
            if old is None:
                raise Mistake(f"There is no file {path}. Create it with write_file.")
            text = _text(old)
            if not (first := pattern.search(text)):
                if REDACTED in old_text:
                    raise Mistake(f"{REDACTED} stands for a secret. Choose an old_text that ends or begins beside it.")
                raise Mistake("old_text is not in the file. Copy it exactly, with its indentation.")
            if not replace_all and pattern.search(text, first.start() + 1 + first[0].startswith("\r\n")):
                raise Mistake("old_text is in the file more than once. Add lines around it, or give replace_all.")
            return _like(old, pattern.sub(lambda found: _ended_as_at(text, found.start(), new_text), text))

        return await self._apply(path, change, len(new_text.encode()))

    async def _apply(self, path: str, change: Change, size: int) -> ToolResult:
        if size > (most := self._limits["max_write_bytes"]):
            raise Mistake(f"That is {size:,} bytes, and agent.limits.max_write_bytes is {most:,}.")
        if self.writes >= (most := self._limits["max_writes_per_turn"]):
            raise Mistake(f"This turn may write no more: agent.limits.max_writes_per_turn is {most:,}.")
        named = located(path, self._directory)
        real = os.path.realpath(named)
        try:
            # Nobody is asked about a write that would fail.
            preview = await trio.to_thread.run_sync(
                lambda: _preview(*self._versions(real, change), self._placeholders.hide)
            )
        except (Mistake, OSError):
            if await self._consent.readable([named]):
                raise
            preview = ""
        async with self._consent.to("edit", paths=[named], preview=preview) as permit:
            _require_same(named, real)
            if is_changed := await trio.to_thread.run_sync(self._replace, real, change):
                permit.wrote.append(real)
            self.writes += 1
        said = f"Wrote {path}." if is_changed else f"{path} already holds that."
        return ToolResult(permit.with_warning(said), changed=is_changed)

    def _versions(self, real: str, change: Change) -> tuple[bytes | None, bytes]:
        if (old := _content(real)) is not None:
            if real not in self._seen:
                raise Mistake(f"{real} exists, and you have not read it. Read it first.")
            if self._seen[real] != _digest(old):
                raise Mistake(f"{real} has changed since you read it. Read it again.")
            if not os.access(real, os.W_OK):
                raise Mistake(f"{real} is read-only.")
        new = change(old)
        self._placeholders.check_change((old or b"").decode(errors="replace"), new.decode())
        return old, new

    def _replace(self, real: str, change: Change) -> bool:
        with _ONE_WRITE:
            old, new = self._versions(real, change)
            if new != old:
                replace_file(real, new, new_mode=0o666 & ~_UMASK)
        self._seen[real] = _digest(new)
        return new != old


def _read_umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


_UMASK = _read_umask()


def _require_same(named: str, real: str) -> None:
    if os.path.realpath(named) != real:
        raise Mistake(f"{named} has come to lead elsewhere. Try again.")


def _content(real: str) -> bytes | None:
    try:
        status = os.stat(real)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise Mistake(f"{real} is not a regular file. To list a folder, use search.")
    if status.st_size > _MAX_FILE_BYTES:
        raise Mistake(f"{real} is over {_MAX_FILE_BYTES >> 20} MiB. Use search or a command.")
    with open(real, "rb") as file:
        return file.read(_MAX_FILE_BYTES)


def _text(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Mistake("The file is not UTF-8 text.") from None


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content).digest()


def _like(old: bytes, text: str) -> bytes:
    return text.removeprefix("\ufeff").encode("utf-8-sig") if old.startswith(codecs.BOM_UTF8) else text.encode()


_with_crlf = functools.partial(re.compile("\r?\n").sub, "\r\n")


def _ended_as_at(text: str, place: int, new: str) -> str:
    """With the line end of the line that it goes into, or for a last line without one, of the line before."""
    end = found if (found := text.find("\n", place)) >= 0 else text.rfind("\n")
    return _with_crlf(new) if end > 0 and text[end - 1] == "\r" else new


def _preview(old: bytes | None, new: bytes, redact: Callable[[str], str]) -> str:
    if len(old or b"") + len(new) > _PREVIEW_FILE_BYTES:
        return ""
    before, after = (redact(each.decode(errors="replace")).splitlines() for each in (old or b"", new))
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[3:]
    shown = [line if len(line) <= _PREVIEW_WIDTH else f"{line[:_PREVIEW_WIDTH]}…" for line in lines[:_PREVIEW_LINES]]
    return "\n".join([*shown, *[f"and {len(lines) - len(shown):,} more lines"] * (len(lines) > len(shown))])
