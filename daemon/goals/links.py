"""What a goal comes after."""

from ...peers.protocol import RoostError
from ...storage import goals as stored
from ...storage.database import Database
from ..core.call import Call
from .models import IDS
from .naming import find


def set_after(call: Call, goal_id: int, after: list[str]) -> None:
    earlier = sorted({find(call, id).id for id in after})
    if cycle := _path(call.db, earlier, goal_id):
        shown = " after ".join(IDS.show(id) for id in (goal_id, *cycle))
        raise RoostError("INVALID_PARAMS", f"That would make a cycle: {shown}.")
    call.db.run(stored.UNLINK, id=goal_id)
    call.db.insert_many(stored.goal_links, [{"goal_id": goal_id, "after_id": id} for id in earlier])
    unmet = sum(link.status != "complete" for link in call.db.each(stored.AFTER, id=goal_id))
    call.db.update(stored.goals, call.db.get(stored.goals, goal_id), unmet=unmet)


def _path(db: Database, starts: list[int], end: int) -> list[int]:
    """A chain of `after` links from one of `starts` to `end`, or nothing."""
    if end not in starts and not db.one(stored.ANY_DEPENDANT, id=end):
        return []
    came_from: dict[int, int | None] = dict.fromkeys(starts)
    for id in (reached := list(starts)):
        if id == end:
            path = [id]
            while previous := came_from[path[-1]]:
                path.append(previous)
            return path[::-1]
        for link in db.all(stored.AFTER, id=id):
            if link.id not in came_from:
                came_from[link.id] = id
                reached.append(link.id)
    return []
