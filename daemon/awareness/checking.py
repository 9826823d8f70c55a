"""Checking a write or a shell line against the claims and uncommitted edits of other peers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...storage import awareness as stored
from ...storage.awareness import EditRecord
from ...storage.database import Database
from ...storage.sessions import PeerRecord
from ..core.transaction import Transaction
from ..resources import gate
from ..sessions.actor import Actor
from ..text.shell_lines import file_commands, mentions
from . import claims, edits, findings, git, heads, paths
from .findings import Collision
from .git import Change
from .hazards import Forecast, Hazard
from .models import Check
from .paths import Target
from .patterns import LAST_CHARACTER, Comparer


class _Candidate(NamedTuple):
    """A possible collision with another peer's edit, which is real only if git shows the edit as one of `changes`."""

    collision: Collision
    changes: frozenset[Change]


def check(
    tx: Transaction,
    actor: Actor,
    written: list[str],
    command: str | None,
    *,
    request_key: str | None,
    again: bool = False,
) -> Check:
    """Report whose work the actor would run into by writing some paths or running a shell line.

    The result also names the shared resources that the line must hold.

    Each warning is given once, except with `again`, or in a retry that has the same `request_key`.
    """
    settings, peer = actor.settings(), actor.peer()
    wants_warnings = actor.bound_settings().sessions.awareness != "passive"
    forecast = None
    if command:
        programs = mentions.programs(command)
        may_need_resources = gate.may_need(programs, settings.resources)
        if may_need_resources or (wants_warnings and _could_collide(tx.db, peer, command, programs)):
            forecast = tx.off_loop(Forecast, command, actor.caller.directory, actor.workspace)
    collisions = _collisions(tx, actor, peer, written, forecast) if wants_warnings else []
    found, already_told = findings.report(tx, peer, collisions, again=again, request_key=request_key)
    # Note who is about to move HEAD, so that this peer is not told of its own move. A peer that was warned may well
    # hold off, and the next move would then be somebody else's, so nothing is noted for it.
    if forecast and not collisions:
        for hazard in forecast.hazards:
            if hazard.kind in ("head", "commit"):
                heads.expect_move(tx, hazard.workspace, peer, only_commit=hazard.kind == "commit")
    return Check(
        verdict=found[0].verdict if found else "ok",
        findings=found,
        already_told=already_told,
        resources=gate.needed(forecast.line, settings.resources) if forecast else [],
    )


def _could_collide(db: Database, peer: PeerRecord, line: str, programs: set[str] | None) -> bool:
    """Whether a line is worth parsing: it may run git, or may write files while others have claims or edits.

    `programs` are those that the line mentions, or None if it could run any.
    """
    may_run_git = "git" in line if programs is None else "git" in programs
    if may_run_git:
        return True
    may_write = programs is None or mentions.redirects(line) or not programs.isdisjoint(file_commands.CHANGE_FILES)
    return may_write and db.value(stored.ANY_OF_OTHERS, peer_id=peer.id) is not None


def _collisions(
    tx: Transaction, actor: Actor, peer: PeerRecord, written: list[str], forecast: Forecast | None
) -> list[Collision]:
    """Return where the paths `written`, or a shell line's `forecast`, conflict with other peers' claims and edits.

    A recorded edit counts only if git confirms that it is still there to be harmed.
    """
    if forecast:
        written = [*written, *forecast.written, *forecast.written_globs, *forecast.removed]
    targets = paths.resolve_known(tx, actor, dict.fromkeys(written))
    candidates = list(_overwritten_edits(tx.db, peer, targets))
    if forecast:
        candidates += _endangered_edits(tx.db, peer, actor.workspace, forecast)
    confirmed = []
    if candidates:
        records = (each.collision.record for each in candidates)
        changes_by_edit = edits.current_changes(tx, (record for record in records if isinstance(record, EditRecord)))
        confirmed = [collision for collision, changes in candidates if changes_by_edit[collision.record.id] & changes]
    coordinates = actor.bound_settings().sessions.awareness == "coordinate"
    return [*_claim_collisions(tx.db, peer, targets, coordinates), *confirmed]


def _claim_collisions(db: Database, peer: PeerRecord, targets: list[Target], coordinates: bool) -> Iterator[Collision]:
    """Yield a collision for each claim of another peer that overlaps a path that is about to be written.

    `coordinates` says that the writer's `sessions.awareness` is `coordinate`. It must then ask first, if the claim is
    in the same workspace and its holder is online.
    """
    covers = Comparer().covers
    for target, claim in claims.overlapping(db, targets):
        if claim.peer_id == peer.id:
            continue
        is_inside_folder = target.path.endswith("/") and covers(target.path, claim.path)
        path = claim.path if is_inside_folder else target.path
        if claim.workspace == target.workspace:
            yield Collision("claim", path, claim, asks=coordinates and claim.online)
        else:
            yield Collision("merge", path, claim)


def _overwritten_edits(db: Database, peer: PeerRecord, targets: list[Target]) -> Iterator[_Candidate]:
    """Yield other peers' edits to the paths that would be written, in the same workspace or another."""
    for target, edit in edits.covered_by(db, targets):
        if edit.peer_id != peer.id:
            kind = "uncommitted" if edit.workspace == target.workspace else "merge"
            yield _Candidate(Collision(kind, edit.path, edit), git.UNCOMMITTED)


def _endangered_edits(db: Database, peer: PeerRecord, workspace: str, forecast: Forecast) -> Iterator[_Candidate]:
    """Yield other peers' edits that a shell line could harm, as by discarding them or committing them.

    If the line could not be fully read, every edit in `workspace` may be in danger.
    """
    if not (forecast.hazards or forecast.problem):
        return
    workspaces = {workspace, *(hazard.workspace for hazard in forecast.hazards)}
    others = {each: _edits_of_others(db, peer, each) for each in workspaces}
    in_order = {each: sorted(by_path) for each, by_path in others.items()}
    comparer = Comparer()
    for hazard in forecast.hazards:
        kind = hazard.kind
        if not hazard.changes or kind in ("commit", "unstage"):
            continue  # These put no edit at risk.
        for path in hazard.reached_among(in_order[hazard.workspace], comparer):
            for edit in others[hazard.workspace][path]:
                yield _Candidate(Collision(kind, path, edit, asks=kind == "discard" and edit.online), hazard.changes)
    yield from _endangered_nested_edits(db, peer, forecast.hazards, comparer)
    if forecast.problem:
        for path, of_path in others[workspace].items():
            for edit in of_path:
                yield _Candidate(Collision("unreadable", path, edit, detail=forecast.problem), git.UNCOMMITTED)


def _edits_of_others(db: Database, peer: PeerRecord, workspace: str) -> dict[str, list[EditRecord]]:
    """Return the edits of all other peers in a workspace, by path."""
    by_path: dict[str, list[EditRecord]] = defaultdict(list)
    for edit in db.each(stored.EDITS_IN, workspace=workspace):
        if edit.peer_id != peer.id:
            by_path[edit.path].append(edit)
    return by_path


def _endangered_nested_edits(
    db: Database, peer: PeerRecord, hazards: list[Hazard], comparer: Comparer
) -> Iterator[_Candidate]:
    """Yield other peers' edits that a shell line would discard in nested checkouts, such as submodules."""
    hazards_by_workspace: dict[str, list[Hazard]] = defaultdict(list)
    for hazard in hazards:
        if hazard.nested:
            hazards_by_workspace[hazard.workspace.rstrip("/")].append(hazard)
    for top, its_hazards in hazards_by_workspace.items():
        others: dict[str, list[EditRecord]] = defaultdict(list)  # By path relative to the top.
        for edit in db.each(stored.EDITS_BELOW, start=f"{top}/", end=f"{top}/{LAST_CHARACTER}"):
            if edit.peer_id != peer.id:
                others[f"{edit.workspace.removeprefix(f'{top}/')}/{edit.path}"].append(edit)
        in_order = sorted(others)
        for hazard in its_hazards:
            for path in hazard.reached_among(in_order, comparer):
                for edit in others[path]:
                    yield _Candidate(Collision("discard", edit.path, edit, asks=edit.online), hazard.nested)
