"""What each of a product's files must become. All are worked out before any is written."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from ..protocol import Json, RoostError
from ..user_files import replace_file
from .documents import Document, Keys
from .entries import Default
from .layout import MARK, Addition, Layout, Settings


class Change(NamedTuple):
    path: str
    action: str
    """`create`, `edit` or `delete`; or `skip`, for a file of the user's own that is in the way."""
    content: str = ""
    entries: tuple[str, ...] = ()

    def make(self) -> None:
        if self.action == "delete":
            os.unlink(self.path)
        else:
            replace_file(self.path, self.content.encode(), new_mode=0o600)


def _refusal(path: str, cause: object) -> RoostError:
    return RoostError(
        "INVALID_CONFIG", f"Cannot edit {path}: {cause}. None of this product's files is changed until it is mended."
    )


def _read(path: str) -> bytes | None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise _refusal(path, "it is not a regular file")
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _refusal(path, error.strerror) from None


def load(settings: Settings) -> tuple[str | None, Document]:
    content = _read(settings.path)
    try:
        text = None if content is None else content.decode()
        return text, settings.syntax(text if text and text.strip() else settings.blank)
    except UnicodeDecodeError:
        raise _refusal(settings.path, "it is not UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise _refusal(settings.path, error) from None


def _is_ours(path: str) -> bool:
    return os.path.isfile(path) and MARK.encode() in (_read(path) or b"")


def to_add(layout: Layout, origins: Json) -> Iterator[Change]:
    """`origins` gets, for each file that is new to it, what removal needs to restore it. That is never a value."""
    for settings in layout.settings:
        text, document = load(settings)
        try:
            is_first = not any(entry.marks_set_up(document) for entry in settings.entries)
            had = [list(keys) for entry in settings.entries for keys in entry.present(document)]
            missing = [keys for keys in _needing_record(settings) if document.get(keys) is None]
            edits = tuple(str(edit) for entry in settings.entries for edit in entry.add(document))
        except ValueError as error:
            raise _refusal(settings.path, error) from None
        origin = {"created": text is None, "had": had if is_first else []}
        if text is None or settings.path not in origins:
            origins[settings.path] = origin | ({"blank": text} if text is not None and not text.strip() else {})
        if missing:
            origins[settings.path]["added"] = [list(keys) for keys in missing]
        if edits:
            yield Change(settings.path, "create" if text is None else "edit", document.text, edits)
    for addition in layout.additions:
        yield from _add_files(addition)


def _needing_record(settings: Settings) -> list[Keys]:
    return [entry.keys for entry in settings.entries if isinstance(entry, Default) and entry.needs_record]


def _add_files(addition: Addition) -> Iterator[Change]:
    for path in (*addition.files, *addition.rivals):
        if os.path.lexists(path) and not _is_ours(path):
            if addition.is_needed:
                raise _refusal(path, "Roost did not write it, and needs its name")
            yield Change(path, "skip", entries=(f"your own {addition.name} stays",))
            return
    for path, text in addition.files.items():
        if (found := _read(path)) != text.encode():
            yield Change(path, "create" if found is None else "edit", text)


def to_remove(layout: Layout, origins: Json) -> Iterator[Change]:
    for settings in layout.settings:
        origin, (_, document) = origins.get(settings.path, {}), load(settings)
        had = [tuple(keys) for keys in origin.get("had", [])]
        had += [keys for keys in _needing_record(settings) if list(keys) not in origin.get("added", [])]
        try:
            # The last that was added goes first, so that each removal finds the text as its addition left it.
            edits = tuple(str(edit) for entry in reversed(settings.entries) for edit in entry.remove(document, had))
        except ValueError as error:
            raise _refusal(settings.path, error) from None
        if not edits:
            continue
        is_blank = document.text.split() == settings.blank.split()
        if is_blank and origin.get("created") and not os.path.islink(settings.path):
            yield Change(settings.path, "delete", entries=edits)
        else:
            yield Change(
                settings.path, "edit", origin.get("blank", document.text) if is_blank else document.text, edits
            )
    for addition in layout.additions:
        yield from (Change(path, "delete") for path in addition.files if _is_ours(path))


def check_writable(changes: list[Change]) -> None:
    for change in changes:
        target = place = os.path.realpath(change.path)
        while not os.path.isdir(place):
            place = os.path.dirname(place)
        is_locked = not os.access(place, os.W_OK) or (os.path.exists(target) and not os.access(target, os.W_OK))
        if is_locked and change.action != "skip":
            raise _refusal(change.path, "it is read-only")
