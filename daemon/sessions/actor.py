"""Who is asking, and whether a model is behind them.

What descends from a model's session or run is that model's, whatever name it gives.
"""

from dataclasses import replace

from ...storage import runs
from ...storage import sessions as stored
from ...storage.database import Row
from ..config.resolver import kept_settings, settings_at
from ..config.schema import Settings
from ..core.call import Call, Caller, Client
from ..core.transaction import Transaction
from . import directory
from .ancestry import Ancestry, acting_id


class Actor:
    """Whoever an operation is carried out for: a request's caller, or a peer on whose behalf the daemon acts."""

    def __init__(self, tx: Transaction, caller: Caller, client: Client | None = None) -> None:
        self._tx = tx
        self.caller = caller
        self.client = client
        """The process that asks. None when the daemon acts by itself, as for a timer."""

    @classmethod
    def of(cls, call: Call) -> "Actor":
        return cls(call.tx, call.caller, call.client)

    @classmethod
    def for_peer(cls, tx: Transaction, peer: Row) -> "Actor":
        """Act as a peer, in its workspace and with its settings, with no request behind it."""
        caller = Caller(peer.project_id, peer.project, peer.workspace, peer.workspace, peer.overrides, peer_id=peer.id)
        return cls(tx, caller)

    @property
    def project_id(self) -> int:
        return self.caller.project_id

    @property
    def project(self) -> str:
        return self.caller.project

    @property
    def workspace(self) -> str:
        return self.caller.workspace

    @property
    def ancestor_processes(self) -> list[str]:
        """The processes that the caller descends from, nearest first."""
        return self.client.ancestors if self.client else []

    def peer(self) -> Row:
        """The peer that it acts as. One that names none acts as `shell`, which is made when it is first needed."""
        caller, db = self.caller, self._tx.db
        if caller.session:
            return directory.session_holder(db, caller.session)
        if caller.peer_id:
            return db.remembered(stored.BY_ID, id=caller.peer_id)
        return directory.act_for(self._tx, caller, directory.SHELL)

    def peer_unless_shell(self) -> Row:
        """None for a caller that would only act as `shell`."""
        return self.peer() if self.caller.session or self.caller.peer_id else None

    def enclosing_runs(self) -> list[Row]:
        """The caller's run, then the one that submitted that work, and so on.

        A process that has dropped its `ROOST_RUN` is still found under a model's run, by its descent.
        """
        db, ancestors = self._tx.db, self.ancestor_processes
        ids = [self.caller.run_id] if self.caller.run_id else []
        of_models = db.all(runs.OF_MODELS)
        ids += [run.id for run in of_models if run.process in ancestors]
        if not ids:
            # Roost's own agent has no process, so whatever else its host has started may be its command.
            own = (run for run in of_models if run.runner == runs.OWN_RUNNER)
            ids = [run.id for run in own if db.get(runs.hosts, run.host_id).process in ancestors][-1:]
        return list({run.id: run for id in ids for run in Ancestry.of_run(db, id).runs}.values())

    def enclosing_model(self) -> Row:
        """The model whose session or work the calling process belongs to, or None.

        It is the outermost one, since a model chooses the settings of any session that it opens.
        """
        db = self._tx.db
        held = (peer for process in self.ancestor_processes for peer in db.all(stored.BY_PROCESS, process=process))
        # One host holds the sessions of all its tasks, so descending from it says nothing about which.
        models = [peer for peer in held if peer.model and peer.kind != "task"]
        for run in self.enclosing_runs():
            host = db.get(runs.hosts, run.host_id)
            if run.model:
                models.append(db.one(stored.BY_ID, id=acting_id(db, run) or host.peer_id))
            leads = (db.one(stored.BY_ID, id=id) for id in (host.peer_id, host.root_id))
            models += [peer for peer in leads if peer.model]
        return models[-1] if models else None

    def model(self) -> Row:
        """The model behind the request: the enclosing one, or the acting peer if that is a model. Otherwise None."""
        peer = self.peer_unless_shell()
        return self.enclosing_model() or (peer if peer and peer.model else None)

    def is_held_outside(self, peer: Row, model: Row) -> bool:
        """Whether a peer's session is held by neither the model nor a process between the model and the caller."""
        for process in (self.client.process, *self.client.ancestors) if self.client else ():
            if process == peer.process:
                return False
            if process == model.process:
                break
        return bool(peer.session)

    def settings(self) -> Settings:
        """The settings that the caller itself asked for."""
        return settings_at(self._tx, self.caller)

    def given_overrides(self) -> str:
        """The caller's overrides. A model has those that the person gave it, so that it cannot choose its rules."""
        if not (model := self.model()):
            return self.caller.overrides
        around = self.enclosing_runs()
        return (self._tx.db.get(runs.hosts, around[0].host_id) if around else model).overrides

    def given_settings(self) -> Settings:
        """The settings under `given_overrides`."""
        return kept_settings(self._tx, replace(self.caller, overrides=self.given_overrides()))

    def bound_caller(self) -> Caller:
        """The caller with `given_overrides`. Every message needs them, so the connection remembers them."""
        caller, client = self.caller, self.client
        if client and client.bound and client.bound[0] == caller:
            overrides = client.bound[1]
        else:
            overrides = self.given_overrides()
            if client:
                client.bound = (caller, overrides)
        return caller if overrides == caller.overrides else replace(caller, overrides=overrides)

    def bound_settings(self) -> Settings:
        """The settings of `bound_caller`."""
        caller = self.bound_caller()
        return self.settings() if caller is self.caller else kept_settings(self._tx, caller)
