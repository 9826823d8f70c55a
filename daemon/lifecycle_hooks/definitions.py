"""Which hooks on the event log are in force, for the user and for each project.

These hooks run apart from any client's request, so they come from settings files alone. A client's overrides, such as
`--set`, cannot add or remove one.
"""

import os
from typing import NamedTuple

from ...peers.protocol.hooks import AGENT_EVENTS
from ...storage.lifecycle_hooks import FollowerRecord
from ...storage.sessions import PROJECT_BY_NAME, ProjectRecord, projects
from ..config.contributions import ANY_RUNTIME_IS_TRUSTED
from ..config.overrides import Overrides
from ..config.resolver import RESOLVER
from ..config.schema import Hook
from ..core.transaction import Transaction
from ..text.event_names import meant_by


class _WithoutOverrides(NamedTuple):
    """A project and workspace whose settings are read from files alone, with no client's overrides."""

    project_id: int
    workspace: str
    overrides: str = Overrides(None, None, {}, []).store()


def logged_events(hook: Hook) -> list[str]:
    """Return the types of event in the event log that set off a hook, with its wildcards expanded."""
    return [name for name in meant_by(hook.on) if name not in AGENT_EVENTS]


def _configured(tx: Transaction, project_id: int, workspace: str) -> dict[str, Hook]:
    """Return, by name, all the hooks that the settings files give a workspace."""
    return RESOLVER.of(tx.engine).resolve(_WithoutOverrides(project_id, workspace)).settings.hooks


def in_files(tx: Transaction, project_id: int | None = None, workspace: str | None = None) -> dict[str, Hook]:
    """Return, by name, the hooks that run on the event log in a workspace, or with no project, the user's own.

    Raises RoostError while a settings file is unusable.
    """
    hooks = _configured(tx, project_id or 0, workspace or tx.engine.home.path)
    return {name: hook for name, hook in hooks.items() if hook.command and logged_events(hook)}


def of_project(tx: Transaction, project_id: int, workspace: str) -> dict[str, Hook]:
    """Return a project's own hooks on the event log: those that its settings add to the user's, or alter.

    Callers tell the two apart because a project's hook gets only that project's events, and runs in its checkout.
    """
    user_hooks = in_files(tx)
    return {name: hook for name, hook in in_files(tx, project_id, workspace).items() if hook != user_hooks.get(name)}


def main_checkout(project: ProjectRecord) -> str:
    """Return the folder of a project's main checkout. A git project's path is that of its `.git` folder."""
    return os.path.dirname(project.path) if os.path.basename(project.path) == ".git" else project.path


def applies_to_project(tx: Transaction, name: str, project_name: str | None) -> bool:
    """Whether one of the user's hooks gets a project's events.

    The exception is a hook that came with an extension, in a project whose own package replaces that extension.
    """
    if not ANY_RUNTIME_IS_TRUSTED.of(tx.engine)(tx.engine):
        return True
    project = tx.db.one(PROJECT_BY_NAME, name=project_name)
    return not project or name in _configured(tx, project.id, main_checkout(project))


class DefinedHook(NamedTuple):
    hook: Hook
    workspace: str | None
    """The workspace that defines a project's hook. None for one of the user's."""


def hook_of(tx: Transaction, follower: FollowerRecord) -> DefinedHook | None:
    """Look up the hook that a follower (a hook's stored place in the event log) runs. None if it is gone."""
    if not follower.project_id:
        hook = in_files(tx).get(follower.name)
        return DefinedHook(hook, None) if hook else None
    for workspace in (main_checkout(tx.db.require(projects, follower.project_id)), follower.workspace):
        if workspace and (hook := of_project(tx, follower.project_id, workspace).get(follower.name)):
            return DefinedHook(hook, workspace)
    return None
