"""The folders that definitions and skills come from, and the reading of their files."""

import glob
import os
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple, TypeVar

from ..config import files
from ..config.contributions import CONTRIBUTED_FILES
from ..config.keys import BadSetting
from ..config.resolver import RESOLVER, Standpoint, kept_settings
from ..core.transaction import Transaction
from ..permissions.floor import is_inside
from ..text.documents import UnreadableDocument

T = TypeVar("T")
Kind = Literal["agents", "skills"]

BUILT_IN = f"{os.path.dirname(__file__)}/built_in"
MAX_FILE_BYTES = 128 * 1024
MAX_FILES = 500
"""In one folder."""
# Not `**`, which would follow a link round in circles.
_PATTERNS = {"agents": ("*.md", "*/*.md", "*/*/*.md"), "skills": ("*/SKILL.md", "*/*/SKILL.md")}


class Folder(NamedTuple):
    path: str
    workspace: str | None = None
    """Set if it came with a repository. Its files must then be trusted, and lie inside it."""


class Untrusted(UnreadableDocument):
    """Unlike a broken file, it does not hide another of its name."""


def folders(tx: Transaction, standpoint: Standpoint, kind: Kind) -> list[Folder]:
    """A later one wins over an earlier one."""
    agent, workspace = kept_settings(tx, standpoint).agent, standpoint.workspace
    configured = map(os.path.expanduser, agent.definition_folders if kind == "agents" else agent.skill_folders)
    home, project = tx.engine.home.path, files.project_folder(workspace)
    return [
        Folder(f"{BUILT_IN}/{kind}"),
        *(Folder(each) if os.path.isabs(each) else Folder(f"{workspace}/{each}", workspace) for each in configured),
        Folder(f"{home}/{kind}"),
        *([] if os.path.realpath(project) == home else [Folder(f"{project}/{kind}", workspace)]),
    ]


def _files(tx: Transaction, standpoint: Standpoint, kind: Kind) -> Iterator[tuple[str, Folder, int]]:
    for folder in folders(tx, standpoint, kind):
        found = [path for each in _PATTERNS[kind] for path in glob.glob(f"{glob.escape(folder.path)}/{each}")]
        usable = sorted(path for path in found if path.isprintable() and not path.endswith("/README.md"))
        yield from ((os.path.normpath(path), folder, place) for place, path in enumerate(usable))


def _read(path: str, folder: Folder, place: int) -> bytes:
    if place >= MAX_FILES:
        raise UnreadableDocument(f"its folder has over {MAX_FILES} such files")
    if folder.workspace and not is_inside(path, folder.workspace):
        raise Untrusted("it is a link that leaves the workspace")
    try:
        content = files.read_bytes(path)
    except BadSetting as error:
        raise UnreadableDocument(str(error).removeprefix(f"{path}: ")) from None
    if len(content) > MAX_FILE_BYTES:
        raise UnreadableDocument(f"it is over {MAX_FILE_BYTES >> 10} KiB")
    return content


def load(
    tx: Transaction, standpoint: Standpoint, kind: Kind, understand: Callable[[str, bytes], T]
) -> Iterator[tuple[str, T | UnreadableDocument]]:
    """Each file's path, with what it holds or why it cannot be used. A later one wins."""
    for path, content in CONTRIBUTED_FILES.of(tx.engine)(tx.engine, standpoint, kind).values():
        yield path, understand(path, content)
    for path, folder, place in _files(tx, standpoint, kind):
        try:
            content = _read(path, folder, place)
            if folder.workspace and not RESOLVER.of(tx.engine).is_trusted(
                standpoint.project_id, files.digest_of(content)
            ):
                raise Untrusted("it is not trusted; read it, then run `roost trust`")
            yield path, understand(path, content)
        except UnreadableDocument as error:
            yield path, error


def digests(tx: Transaction, standpoint: Standpoint) -> dict[str, str]:
    """Of the files that need trust, by path. One that cannot be read cannot be trusted, and is listed as broken."""
    found = {}
    for path, folder, place in (*_files(tx, standpoint, "agents"), *_files(tx, standpoint, "skills")):
        try:
            if folder.workspace:
                found[path] = files.digest_of(_read(path, folder, place))
        except UnreadableDocument:
            continue
    return found


def problem(path: str, error: UnreadableDocument) -> str:
    cause = str(error)
    return f"{path}: {cause}{'' if cause.endswith(('.', '?')) else '.'}"
