"""A conversation's host. Each request is a run."""

from collections.abc import Hashable

from ...storage import conversations as stored
from ...storage import goals, runs, sessions
from ...storage.database import Row
from ..config.resolver import kept_settings
from ..core.call import Call
from ..core.transaction import Transaction
from ..goals import driving
from ..messaging import for_models
from ..products import turns
from ..runs import hosts, runners
from ..runs.models import Command, NextTurn, TurnReport, Worktree
from ..sessions import directory
from ..sessions.actor import Actor
from .models import IDS


class ConversationWork:
    def advance(self, tx: Transaction, actor: Actor, host: Row) -> tuple[Hashable, ...]:
        """`conversations.send` and `conversations.wake` start the runs."""
        return ()

    def command(self, tx: Transaction, host: Row, run: Row) -> Command:
        """The prompt comes as any later input does."""
        directory.set_phase(tx, tx.db.require(sessions.peers, host.peer_id), "working", quietly=True)
        return runners.command(tx, host, run, "", {})

    def worktree(self, tx: Transaction, host: Row, run: Row) -> Worktree:
        raise AssertionError("a conversation has no base")

    def after_turn(self, tx: Transaction, actor: Actor, host: Row, run: Row, turn: TurnReport) -> NextTurn:
        if turn.fault:
            return NextTurn(failure=turn.error or turn.fault)
        is_driven = kept_settings(tx, host).agent.goal_auto_mode
        goal = is_driven and tx.db.one(goals.ACTIVE_OF, peer_id=host.peer_id)
        if prompt := for_models.nudge(tx, actor) or (driving.go_on(goal) if goal else None):
            return NextTurn(prompt=prompt)
        # A request that mail began goes on with an earlier one's budget, and silence may be the right answer to mail.
        has_done_nothing = not (turn.calls.succeeded or turn.calls.failed or tx.db.get(stored.loops, run.id).text)
        return NextTurn(failure="the model gave an empty answer" if has_done_nothing and not run.spent_before else None)

    def runner_failed(self, tx: Transaction, host: Row, run: Row) -> None:
        """The request fails, and the next may fare better."""

    def is_accepted(self, tx: Transaction, run: Row) -> bool:
        return run.state == "succeeded"

    def subject(self, tx: Transaction, run: Row) -> str:
        conversation = tx.db.one(stored.BY_HOST, host_id=run.host_id)
        return f"conversation {IDS.show(conversation.id)}" if conversation else "a conversation"

    def run_ended(self, tx: Transaction, host: Row, run: Row) -> None:
        if (peer := tx.db.get(sessions.peers, host.peer_id)).session and not listening_run(tx, host):
            directory.set_phase(tx, peer, "idle", quietly=True)

    def host_ended(self, tx: Transaction, host: Row) -> None:
        """The end of its peer's session leaves its goal to be recovered."""


def listening_run(tx: Transaction, host: Row) -> Row:
    """The request that would still take in what the person says."""
    running = (run for run in tx.db.all(runs.UNFINISHED, host_id=host.id) if run.state == "running")
    return next((run for run in running if not tx.db.get(stored.loops, run.id).status), None)


def interrupt(call: Call, host: Row, run: Row) -> None:
    hosts.stop_run(call.tx, run, host.project)
    turns.interrupt(call.tx, call.db.require(sessions.peers, host.peer_id))


def end_with_client(tx: Transaction, host: Row, client: str) -> None:
    tx.after_commit(tx.engine.when_dead, client, _client_died, host.id)


def _client_died(tx: Transaction, host_id: int) -> None:
    hosts.stop_host(tx, tx.db.one(runs.HOST_BY_ID, id=host_id))


def recover_conversations(tx: Transaction) -> None:
    """At start."""
    for host in tx.db.all(runs.LIVE_HOSTS):
        if host.kind == "conversation":
            if conversation := tx.db.one(stored.BY_HOST, host_id=host.id):
                end_with_client(tx, host, conversation.client)
            else:
                hosts.stop_host(tx, host)
