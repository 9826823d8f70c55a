"""The few lines that tell an agent who it is, when its conversation begins, is cleared, compacted or resumed."""

from ...peers.protocol.wording import headline
from ...storage import goals, sessions, teams
from ...storage.database import Row
from ...storage.messaging import unread_count
from ..awareness.findings import listed
from ..core.call import Call
from ..core.values import count
from ..goals.models import IDS
from ..messaging.for_models import quote


def of(call: Call, peer: Row, *, can_quote: bool = True) -> str:
    """A goal's objective may be a peer's text."""
    online = call.db.each(sessions.ONLINE)
    others = [other.name for other in online if other.project_id == peer.project_id and other.id != peer.id]
    lines = [f"In Roost, which links the agent sessions on this machine, you are the peer {peer.name}."]
    if others:
        lines.append(f"Also here: {listed(others)}.")
    if unread := unread_count(call.db, peer.id):
        lines.append(f"You have {count(unread, 'unread message')}.")
    for goal in call.db.each(goals.OWNED_BY, peer_id=peer.id):
        objective = f": {quote(headline(goal.objective))}" if can_quote else ""
        lines.append(f"Your goal {IDS.show(goal.id)} is {goal.status}{objective}.")
    running = call.db.each(teams.RUNNING, project_id=peer.project_id)
    lines += [f"You lead the team {team.name}, which is {team.status}." for team in running if team.lead_id == peer.id]
    return " ".join(lines)
