from typing import Annotated, Literal

from pydantic import Field

from ...peers.protocol import places
from ...peers.protocol.products import ProductName
from ...storage.awareness import HEAD_OF, LATEST_EDITS
from ...storage.database import Database, Row
from ...storage.messaging import unread_count
from ..core.call import Call
from ..core.processes import pid_of
from ..core.table import Result
from ..core.values import iso

SessionKind = Literal["terminal", "python", "lead", "worker", "task", "agent", ProductName, "mcp"]


class Peer(Result):
    name: str
    address: Annotated[str, Field(description="What the caller writes to reach it: `NAME` or `NAME@PROJECT`.")]
    project: str
    workspace: str
    online: Annotated[bool, Field(description="Whether a living session holds it.")]
    liveness: Annotated[
        Literal["alive", "unknown", "offline"],
        Field(description="`unknown` where its process serves other sessions too, and may outlive it."),
    ]
    phase: Annotated[str, Field(description="`idle`, `working`, `waiting` or `offline`.")]
    doing: Annotated[str | None, Field(description="Its own line on what it is doing.")]
    branch: str | None
    files: Annotated[list[str], Field(description="The last 10 that it changed and has not committed, newest first.")]
    model: bool
    kind: SessionKind | None
    pid: int | None
    unread: int
    seen_at: Annotated[str, Field(description="When it was made, or last joined or left.")]


def address(name: str, project: str, seen_from: str) -> str:
    return name if project == seen_from else f"{name}@{project}"


def branch_of(db: Database, workspace: str) -> str | None:
    followed = db.one(HEAD_OF, workspace=workspace)
    return places.locate(workspace).branch() or (followed and followed.branch)


def view(call: Call, peer: Row) -> Peer:
    return Peer(
        name=peer.name,
        address=address(peer.name, peer.project, call.caller.project),
        project=peer.project,
        workspace=peer.workspace,
        online=peer.session is not None,
        liveness="offline" if not peer.session else "unknown" if peer.shared else "alive",
        phase=peer.phase or "offline",
        doing=peer.doing,
        branch=branch_of(call.db, peer.workspace),
        files=call.db.values(LATEST_EDITS, peer_id=peer.id, workspace=peer.workspace),
        model=bool(peer.model),
        kind=peer.kind,
        pid=peer.process and pid_of(peer.process),
        unread=unread_count(call.db, peer.id),
        seen_at=iso(peer.seen_at),
    )
