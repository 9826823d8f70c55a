"""What an agent is told when a turn ends and its goal is still active."""

from ...peers.protocol import NUDGE
from ...storage.database import Row
from .models import IDS


def go_on(goal: Row) -> str:
    """It arrives as a prompt, so it holds none of the goal's own text, which a peer may have written."""
    return (
        f"{NUDGE} Goal {IDS.show(goal.id)} is still active, so go on with it. Roost's goals tool shows it (show). "
        "When it is done, say so there (complete); if you cannot go on, say why (blocked, or waiting)."
    )


def interrupted(goal: Row) -> str:
    return f"Your user interrupted you, so goal {IDS.show(goal.id)} is paused. Resume it only if they ask you to."
