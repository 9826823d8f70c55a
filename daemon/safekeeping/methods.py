"""Checking the database, and reading a project out of it."""

from ...storage import backups
from ...storage.database import StorageError
from ...storage.inspection import Damaged, UnusableDatabase, inspect
from ..core.call import Call
from ..core.table import Params, method
from ..sessions.actor import Actor
from . import exporting
from .models import DatabaseHealth, ExportCursor, ExportPage


def _examine(path: str) -> DatabaseHealth:
    """Check the database at a path, and find its newest sound backup. This blocks."""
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


@method("database.export", "reads")
def export_page(call: Call, params: ExportCursor) -> ExportPage:
    """Return a page of this project's rows, which may be empty. Only the person may call this."""
    return exporting.page(call.tx, Actor.of(call), params.table, params.after)
