"""Which hooks are in force where.

The log belongs to no connection, so its hooks come from files alone, and nobody's overrides add or remove one.
"""

import os
from typing import NamedTuple

from ...peers.protocol.hooks import AGENT_EVENTS
from ...storage.database import Row
from ...storage.sessions import PROJECT_BY_NAME, projects
from ..config.contributions import ANY_RUNTIME_IS_TRUSTED
from ..config.overrides import Overrides
from ..config.resolver import RESOLVER
from ..config.schema import Hook
from ..core.transaction import Transaction
from ..text.event_names import meant_by


class _Plain(NamedTuple):
    project_id: int
    workspace: str
    overrides: str = Overrides(None, None, {}, []).store()


def logged_events(hook: Hook) -> list[str]:
    return [name for name in meant_by(hook.on) if name not in AGENT_EVENTS]


def _all(tx: Transaction, project_id: int, workspace: str) -> dict[str, Hook]:
    return RESOLVER.of(tx.engine).resolve(_Plain(project_id, workspace)).settings.hooks


def in_files(tx: Transaction, project_id: int | None = None, workspace: str | None = None) -> dict[str, Hook]:
    """Those that follow the log. With no project, the user's own. Raises RoostError while a file is unusable."""
    hooks = _all(tx, project_id or 0, workspace or tx.engine.home.path)
    return {name: hook for name, hook in hooks.items() if hook.command and logged_events(hook)}


def of_project(tx: Transaction, project_id: int, workspace: str) -> dict[str, Hook]:
    """Those that a workspace adds or alters."""
    users = in_files(tx)
    return {name: hook for name, hook in in_files(tx, project_id, workspace).items() if hook != users.get(name)}


def main_checkout(project: Row) -> str:
    return os.path.dirname(project.path) if os.path.basename(project.path) == ".git" else project.path


def holds_in(tx: Transaction, name: str, project_name: str | None) -> bool:
    """One of the user's does not where it came with a package that the project's has replaced."""
    project = tx.db.one(PROJECT_BY_NAME, name=project_name) if ANY_RUNTIME_IS_TRUSTED.of(tx.engine)(tx.engine) else None
    return not project or name in _all(tx, project.id, main_checkout(project))


def followed(tx: Transaction, follower: Row) -> tuple[Hook | None, str | None]:
    """Its hook as it is now, and for a project's, the workspace that defines it."""
    if not follower.project_id:
        return in_files(tx).get(follower.name), None
    for workspace in (main_checkout(tx.db.get(projects, follower.project_id)), follower.workspace):
        if hook := of_project(tx, follower.project_id, workspace).get(follower.name):
            return hook, workspace
    return None, None
