from typing import Annotated, Literal

from pydantic import Field

from ...storage.database import Row
from ...storage.messaging import unread_count
from ..call import Call
from ..processes import pid_of
from ..table import Result
from ..values import iso

SessionKind = Literal["terminal", "python", "lead", "worker"]


class Peer(Result):
    name: str
    address: Annotated[str, Field(description="What the caller writes to reach it: `NAME` or `NAME@PROJECT`.")]
    project: str
    workspace: str
    online: Annotated[bool, Field(description="Whether a living session holds it.")]
    phase: Annotated[str, Field(description="`idle`, `working` or `offline`.")]
    kind: SessionKind | None
    pid: int | None
    unread: int
    seen_at: Annotated[str, Field(description="When it was made, or last joined or left.")]


def address(name: str, project: str, seen_from: str) -> str:
    return name if project == seen_from else f"{name}@{project}"


def view(call: Call, peer: Row) -> Peer:
    return Peer(
        name=peer.name,
        address=address(peer.name, peer.project, call.caller.project),
        project=peer.project,
        workspace=peer.workspace,
        online=peer.session is not None,
        phase=peer.phase or "offline",
        kind=peer.kind,
        pid=peer.process and pid_of(peer.process),
        unread=unread_count(call.db, peer.id),
        seen_at=iso(peer.seen_at),
    )
