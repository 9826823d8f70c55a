"""A model's goal becomes an agent's prompt, and must not get it permissions that the person gave only to a worker."""

from typing import Any

from ...storage import goals as stored
from ...storage import runs
from ...storage.database import Row
from ..core.call import Call
from ..core.transaction import Transaction
from ..notices import board
from ..permissions import authority
from ..sessions.actor import Actor
from .models import IDS


def authorship(call: Call) -> dict[str, Any]:
    """The columns that go with a new objective."""
    model = Actor.of(call).model()
    return {"author": model and model.name, "consent": None}


def _wider_rules(tx: Transaction, peer_id: int) -> list[str]:
    return [
        rule
        for host in tx.db.all(runs.LIVE_HOSTS)
        if (host.kind, host.peer_id) == ("goals", peer_id)
        for rule in host.allow
        if rule not in authority.rules_at(tx, host, ()).allow
    ]


def is_awaited(tx: Transaction, goal: Row, peer_id: int) -> bool:
    """Whether this peer's worker must leave the goal until the person has approved it."""
    return bool(goal.author and goal.consent != "given" and _wider_rules(tx, peer_id))


def ask(tx: Transaction, goal: Row, peer_id: int) -> None:
    if not goal.consent:
        rules = " ".join(f"--allow {rule}" for rule in _wider_rules(tx, peer_id))
        heading = f"{goal.author}, a model, wrote goal {IDS.show(goal.id)}, which an agent with {rules} would work on:"
        text = "\n".join([heading, goal.objective, *goal.criteria])
        board.post(tx, goal.project_id, "goal_proposed", _about(goal), text)
        tx.db.update(stored.goals, tx.db.get(stored.goals, goal.id), consent="asked")


def withdraw(tx: Transaction, goal: Row) -> None:
    board.withdraw(tx, _about(goal))


def _about(goal: Row) -> str:
    return f"consent:{goal.id}"
