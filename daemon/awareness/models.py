"""The wire models of the `files.*` methods."""

from typing import Annotated, Literal

from pydantic import Field

from ...storage.awareness import ClaimRecord, EditRecord
from ..core.table import Params, Result, Seconds
from ..core.values import iso, iso_or_none
from ..text.shell_lines.parser import MAX_LINE_CHARACTERS
from .paths import Paths

FindingKind = Literal["claim", "uncommitted", "merge", "discard", "sweep", "head", "unstash", "unreadable"]


class FileRecord(Result):
    kind: Literal["claim", "edit"]
    peer: str
    online: bool
    workspace: str
    path: Annotated[str, Field(description="Relative to the workspace. A folder's ends in a slash.")]
    reason: str | None
    since: str
    expires_at: str | None


class NamePaths(Params):
    paths: Annotated[Paths, Field(min_length=1)]


class ClaimPaths(NamePaths):
    reason: Annotated[str | None, Field(max_length=200)] = None
    ttl: Annotated[Seconds | None, Field(gt=0, description="Seconds after which it ends.")] = None


class ReleasePaths(Params):
    paths: Annotated[Paths, Field(description="The claims that these name or contain. With none, all.")] = []
    peer: Annotated[str | None, Field(description="Whose, if not the acting peer's. Not for a model.")] = None


class CheckFiles(Params):
    paths: Paths = []
    command: Annotated[
        str | None, Field(max_length=MAX_LINE_CHARACTERS, description="A shell line, which is read and never run.")
    ] = None
    again: Annotated[bool, Field(description="Also the warnings that this peer was already given.")] = False


class Finding(Result):
    kind: FindingKind
    verdict: Literal["warn", "ask"]
    peer: str
    online: bool
    paths: list[str]
    text: Annotated[str, Field(description="The finding and the way forward, in a sentence or two.")]


class Check(Result):
    verdict: Literal["ok", "warn", "ask"]
    findings: list[Finding]
    already_told: Annotated[int, Field(description="Warnings that still hold, and are left out.")]
    resources: Annotated[list[str], Field(description="Those that the command must hold, whatever the verdict.")]


def view(record: ClaimRecord | EditRecord) -> FileRecord:
    """Show a claim or an edit."""
    is_claim = isinstance(record, ClaimRecord)
    return FileRecord(
        kind="claim" if is_claim else "edit",
        peer=record.peer,
        online=record.online,
        workspace=record.workspace,
        path=record.path,
        reason=record.reason if is_claim else None,
        since=iso(record.created_at if is_claim else record.at),
        expires_at=iso_or_none(record.expires_at) if is_claim else None,
    )
