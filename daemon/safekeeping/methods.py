"""Checking the database, and reading a project out of it."""

import itertools
from operator import itemgetter
from typing import Annotated, Any

from pydantic import Field
from pydantic_core import to_json

from ...peers.protocol import RoostError
from ...storage import backups, export
from ...storage.database import StorageError
from ...storage.inspection import Damaged, UnusableDatabase, inspect
from ..core.call import Call
from ..core.table import Params, Result, method
from ..core.values import iso
from ..sessions.actor import Actor

_MAX_SCANNED = 2000
_PAGE_BYTES = 256 * 1024


class DatabaseHealth(Result):
    problem: str | None
    backup: Annotated[str | None, Field(description="The path of the newest that is sound.")]


class ExportCursor(Params):
    table: Annotated[int, Field(ge=0)] = 0
    after: Annotated[int, Field(ge=0, lt=2**62)] = 0


class ExportPage(Result):
    table: str
    rows: list[dict[str, Any]]
    next: Annotated[dict[str, int] | None, Field(description="The parameters for the next page, if there is one.")]


def _examine(path: str) -> DatabaseHealth:
    problem, backup = None, backups.newest_sound(path)
    try:
        inspect(path)
    except Damaged as cause:
        problem = backups.explain_damage(path, cause)
    except (OSError, StorageError, UnusableDatabase) as error:
        problem = f"It cannot be checked: {error}"
    return DatabaseHealth(problem=problem, backup=backup.path if backup else None)


@method("database.check", "reads")
def check(call: Call, _: Params) -> DatabaseHealth:
    """Run SQLite's integrity check."""
    return call.tx.off_loop(_examine, call.db.path)


def _shown(part: export.Part, row: tuple[Any, ...]) -> dict[str, Any]:
    return {
        name: iso(value) if value is not None and f"_{name}".endswith("_at") else value
        for name, value in zip(part.columns, row, strict=True)
    }


@method("database.export", "reads")
def export_page(call: Call, params: ExportCursor) -> ExportPage:
    """A page of this project's rows, which may be empty. For the person only."""
    if model := Actor.of(call).model():
        raise RoostError("NOT_ALLOWED", f"{model.name} is a model, and only the person can export every peer's mail.")
    if params.table >= len(export.parts()):
        raise RoostError("INVALID_PARAMS", "There is no such page. Pass the `next` of the page before.")
    name, part = list(export.parts().items())[params.table]
    # Pruning and repairs leave long gaps among the keys.
    end, rows, size = (call.db.value(part.next_key, after=params.after) or 0) + _MAX_SCANNED, [], 0
    where = {"project_id": call.caller.project_id, "project": call.caller.project, "after": params.after, "end": end}
    for key, group in itertools.groupby(call.db.each(part.rows, **where), itemgetter(0)):
        found = [_shown(part, row) for row in group]
        rows += found
        size += len(to_json(found))
        if size > _PAGE_BYTES:
            end = key
            break
    if call.db.value(part.next_key, after=end):
        return ExportPage(table=name, rows=rows, next={"table": params.table, "after": end})
    return ExportPage(
        table=name, rows=rows, next={"table": params.table + 1} if params.table + 1 < len(export.parts()) else None
    )
