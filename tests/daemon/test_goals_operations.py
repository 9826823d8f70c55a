"""The operations on goals need no request, so that a timer in the daemon can carry them out."""

import contextlib

import trio

from roost.daemon.app.reactions import WIRING
from roost.daemon.core.bus import Bus
from roost.daemon.core.engine import Engine
from roost.daemon.goals import completion, editing, stopping
from roost.daemon.goals.models import IDS, AddGoal, Block, EditGoal
from roost.daemon.sessions.actor import Actor
from roost.peers.protocol.home import Home
from roost.storage import sessions
from roost.storage.opening import open_database


async def run_as_timer(home, chore):
    """Run one chore in an engine that serves no client."""
    over = trio.Event()

    def timer(tx):
        chore(tx)
        tx.after_commit(over.set)

    with contextlib.closing(open_database(home.database)) as db, trio.fail_after(10):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(Engine(home, db, Bus(), nursery, [timer], WIRING).run)
            await over.wait()
            nursery.cancel_scope.cancel()


def test_a_timer_can_add_edit_block_and_complete_goals_for_a_peer(roost):
    roost.run("--as", "night", "peers", "whoami")
    roost.run("daemon", "stop")

    def nightly(tx):
        [peer] = [peer for peer in tx.db.all(sessions.EVERY) if peer.name == "night"]
        actor = Actor.for_peer(tx, peer)
        done, stuck = (IDS.show(editing.add(tx, actor, AddGoal(objective=text)).id) for text in ("done", "draft"))
        completion.complete(tx, actor, done)
        editing.edit(tx, actor, EditGoal(id=stuck, objective="stuck"))
        stopping.block(tx, actor, Block(id=stuck, stop_reason="no password"))

    trio.run(run_as_timer, Home(str(roost.home)), nightly)

    assert [(goal["objective"], goal["status"]) for goal in roost.json("goals", "list", "--all")] == [
        ("done", "complete"),
        ("stuck", "blocked"),
    ]
