"""Checking a write or a command."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from ...storage import awareness as stored
from ...storage.database import Database, Row
from ..core.call import Call
from ..core.table import Params, Result, method
from ..resources import gate
from ..sessions.actor import Actor
from ..text.shell_lines import file_commands, mentions
from ..text.shell_lines.parser import MAX_LINE_CHARACTERS
from . import claims, edits, findings, git, heads, paths
from .findings import Collision, Finding
from .git import Change
from .hazards import Forecast, Hazard
from .paths import Paths, Target
from .patterns import LAST_CHARACTER, Comparer

Candidate = tuple[Collision, frozenset[Change]]
"""A collision with an edit, which is real only if that edit now stands in one of these ways."""


class CheckFiles(Params):
    paths: Paths = []
    command: Annotated[
        str | None, Field(max_length=MAX_LINE_CHARACTERS, description="A shell line, which is read and never run.")
    ] = None
    again: Annotated[bool, Field(description="Also the warnings that this peer was already given.")] = False


class Check(Result):
    verdict: Literal["ok", "warn", "ask"]
    findings: list[Finding]
    already_told: Annotated[int, Field(description="Warnings that still hold, and are left out.")]
    resources: Annotated[list[str], Field(description="Those that the command must hold, whatever the verdict.")]


@method("files.check", "repeatable", in_client=True)
def check_files(call: Call, params: CheckFiles) -> Check:
    """What writing these paths, or running this line here, would run into."""
    settings, peer = Actor.of(call).settings(), Actor.of(call).peer()
    is_told = Actor.of(call).bound_settings().sessions.awareness != "passive"
    forecast = None
    if params.command and _could_matter(call, peer, params.command, is_told):
        forecast = call.tx.off_loop(Forecast, params.command, call.caller.directory, call.caller.workspace)
    collisions = _collisions(call, peer, params.paths, forecast) if is_told else []
    found, held_back = findings.report(call, peer, collisions, again=params.again)
    # A peer that was warned may well hold off, and the next move would then be somebody else's.
    for hazard in forecast.hazards if forecast and not collisions else ():
        if hazard.kind in ("head", "commit"):
            heads.expect_move(call.tx, hazard.workspace, peer, only_commit=hazard.kind == "commit")
    return Check(
        verdict=found[0].verdict if found else "ok",
        findings=found,
        already_told=held_back,
        resources=gate.needed(forecast.line, settings.resources) if forecast else [],
    )


def _could_matter(call: Call, peer: Row, line: str, is_told: bool) -> bool:
    named = mentions.programs(line)
    if gate.may_need(named, Actor.of(call).settings().resources):
        return True
    may_write = named is None or mentions.redirects(line) or not named.isdisjoint(file_commands.CHANGE_FILES)
    is_git = "git" in (line if named is None else named)
    return is_told and (is_git or (may_write and bool(call.db.value(stored.ANY_OF_OTHERS, peer_id=peer.id))))


def _collisions(call: Call, peer: Row, written: list[str], forecast: Forecast | None) -> list[Collision]:
    every = dict.fromkeys(
        [*written, *forecast.written, *forecast.written_globs, *forecast.removed] if forecast else written
    )
    targets = [target for path in every if (target := paths.resolve(call, path))]
    candidates = list(_edits_at(call.db, peer, targets))
    if forecast:
        candidates += _edits_endangered(call, peer, forecast)
    now = edits.standing(call, (collision.record for collision, _ in candidates)) if candidates else {}
    real = [collision for collision, changes in candidates if now[collision.record.id] & changes]
    coordinates = Actor.of(call).bound_settings().sessions.awareness == "coordinate"
    return [*_claims_at(call.db, peer, targets, coordinates), *real]


def _claims_at(db: Database, peer: Row, targets: list[Target], coordinates: bool) -> Iterator[Collision]:
    covers = Comparer().covers
    for target, claim in claims.overlapping(db, targets):
        path = claim.path if target.path.endswith("/") and covers(target.path, claim.path) else target.path
        if claim.peer_id == peer.id:
            continue
        if claim.workspace == target.workspace:
            yield Collision("claim", path, claim, asks=coordinates and bool(claim.online))
        else:
            yield Collision("merge", path, claim)


def _edits_at(db: Database, peer: Row, targets: list[Target]) -> Iterator[Candidate]:
    for target, edit in edits.under(db, targets):
        if edit.peer_id != peer.id:
            kind = "uncommitted" if edit.workspace == target.workspace else "merge"
            yield Collision(kind, edit.path, edit), git.UNCOMMITTED


def _edits_endangered(call: Call, peer: Row, forecast: Forecast) -> Iterator[Candidate]:
    workspaces = {call.caller.workspace, *(hazard.workspace for hazard in forecast.hazards)}
    others: dict[str, dict[str, list[Row]]] = {workspace: defaultdict(list) for workspace in workspaces}
    for workspace in workspaces if forecast.hazards or forecast.problem else ():
        for edit in call.db.each(stored.EDITS_IN, workspace=workspace):
            if edit.peer_id != peer.id:
                others[workspace][edit.path].append(edit)
    in_order = {workspace: sorted(by_path) for workspace, by_path in others.items()}
    comparer = Comparer()
    for hazard in forecast.hazards:
        kind: Any = hazard.kind
        for path in hazard.reached_among(in_order[hazard.workspace], comparer) if hazard.changes else ():
            for edit in others[hazard.workspace][path]:
                yield Collision(kind, path, edit, asks=kind == "discard" and bool(edit.online)), hazard.changes
    yield from _edits_nested(call.db, peer, forecast.hazards, comparer)
    for path, same in others[call.caller.workspace].items() if forecast.problem else ():
        for edit in same:
            yield Collision("unreadable", path, edit, detail=forecast.problem or ""), git.UNCOMMITTED


def _edits_nested(db: Database, peer: Row, hazards: list[Hazard], comparer: Comparer) -> Iterator[Candidate]:
    """The edits that hazards reach in checkouts below their own workspace, whichever project those belong to."""
    by_top: dict[str, list[Hazard]] = defaultdict(list)
    for hazard in (hazard for hazard in hazards if hazard.nested):
        by_top[hazard.workspace.rstrip("/")].append(hazard)
    for top, same in by_top.items():
        others: dict[str, list[Row]] = defaultdict(list)
        for edit in db.each(stored.EDITS_BELOW, start=f"{top}/", end=f"{top}/{LAST_CHARACTER}"):
            if edit.peer_id != peer.id:
                others[f"{edit.workspace.removeprefix(f'{top}/')}/{edit.path}"].append(edit)
        in_order = sorted(others)
        for hazard in same:
            for edit in (edit for path in hazard.reached_among(in_order, comparer) for edit in others[path]):
                yield Collision("discard", edit.path, edit, asks=bool(edit.online)), hazard.nested
