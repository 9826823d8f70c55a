"""From collisions to the few words that a peer is given. Agents pay for each, so a warning is given once."""

from collections import defaultdict
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ...storage import awareness as stored
from ...storage.database import Row
from ..core.call import Call
from ..core.table import Result
from . import claims

Kind = Literal["claim", "uncommitted", "merge", "discard", "sweep", "head", "unstash", "unreadable"]

_SAID = {
    "claim": "{peer} has claimed {paths}.",
    "uncommitted": "{peer} has uncommitted edits in {paths}.",
    "merge": "{peer} is also working on {paths}, in another worktree. Expect to merge.",
    "discard": "This would discard or hide the uncommitted edits of {peer} in {paths}.",
    "sweep": "This would sweep the edits of {peer} in {paths} into your commit. Name your own files instead.",
    "head": "This would move HEAD under {peer}, who has uncommitted edits in {paths}.",
    "unstash": "This would lay a stash over the uncommitted edits of {peer} in {paths}.",
    "unreadable": "Roost cannot tell what this line does ({detail}), and {peer} has uncommitted edits in {paths}.",
}
_SHOWN_PATHS = 5


class Finding(Result):
    kind: Kind
    verdict: Literal["warn", "ask"]
    peer: str
    online: bool
    paths: list[str]
    text: Annotated[str, Field(description="The finding and the way forward, in a sentence or two.")]


class Collision(NamedTuple):
    kind: Kind
    path: str
    record: Row
    """The claim or edit that it runs into."""
    asks: bool = False
    detail: str = ""


def report(call: Call, peer: Row, collisions: list[Collision], *, again: bool) -> tuple[list[Finding], int]:
    """The findings, worst first, and how many the peer already has."""
    groups: dict[tuple[Kind, int], list[Collision]] = defaultdict(list)
    discarded = {(each.record.peer_id, each.path) for each in collisions if each.kind == "discard"}
    for each in collisions:
        if each.kind in ("discard", "claim") or (each.record.peer_id, each.path) not in discarded:
            groups[each.kind, each.record.peer_id].append(each)
    news = [
        same for same in groups.values() if same[0].asks or sum(is_news(call, peer, each) for each in same) or again
    ]
    found = sorted((_finding(call, same) for same in news), key=lambda finding: finding.verdict != "ask")
    return found, len(groups) - len(news)


def is_news(call: Call, peer: Row, collision: Collision) -> bool:
    """Notes that the peer is being told. A retry of the same request hears it again."""
    source = "claim_id" if claims.is_claim(collision.record) else "edit_id"
    reason = collision.record.reason if claims.is_claim(collision.record) else ""
    fact = f"{collision.kind} {source} {collision.record.id} {collision.path} {reason}"
    if earlier := call.db.one(stored.TOLD, peer_id=peer.id, fact=fact):
        return call.key is not None and earlier.request_key == call.key
    call.db.insert(stored.told, peer_id=peer.id, fact=fact, request_key=call.key, **{source: collision.record.id})
    return True


def listed(paths: list[str]) -> str:
    more = f" and {len(paths) - _SHOWN_PATHS} more" if len(paths) > _SHOWN_PATHS else ""
    return ", ".join(paths[:_SHOWN_PATHS]) + more


def _finding(call: Call, same: list[Collision]) -> Finding:
    first, paths = same[0], sorted({each.path for each in same})
    other, online = first.record.peer, bool(first.record.online)
    shown = sorted({claims.describe(each.record, call.tx.now) for each in same}) if first.kind == "claim" else paths
    text = _SAID[first.kind].format(
        peer=other if online else f"{other} (offline)", paths=listed(shown), detail=first.detail
    )
    if first.asks:
        text += f" Ask first: `roost peers send {other} TEXT`."
    elif not online and first.kind in ("claim", "uncommitted", "discard"):
        text += " `roost files adopt PATH` takes that over."
    verdict = "ask" if first.asks else "warn"
    return Finding(kind=first.kind, verdict=verdict, peer=other, online=online, paths=paths, text=text)
