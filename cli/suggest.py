"""Values for completion, in a shell and in the session. They come from a daemon that is running, or not at all."""

import contextlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from ..peers.protocol import RoostError
from . import output
from .shell import Shell

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Suggest = Callable[[click.Context, click.Parameter, str], "list[CompletionItem]"]


def _listed(method: str, field: str, describe: Callable[[Any], str], **params: Any) -> Suggest:
    def suggest(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        shell: Shell = ctx.obj
        shell.path = ctx.find_root().params.get("path")
        found: Iterable[Any] = ()
        with contextlib.suppress(RoostError):
            found = shell.peek(method, **params) or ()
        return [
            CompletionItem(each[field], help=output.harmless(output.headline(describe(each))).expandtabs(1))
            for each in found
            if each[field].lower().startswith(typed.lower())
        ]

    return suggest


def _left_to_the_shell(kind: str) -> Suggest:
    def suggest(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        return [CompletionItem(typed, type=kind)]

    return suggest


def _goal(goal: dict[str, Any]) -> str:
    return f"{goal['status']}: {goal['objective']}"


peers = _listed("peers.list", "address", lambda peer: peer["phase"], all=True)
open_goals = _listed("goals.list", "id", _goal)
goals = _listed("goals.list", "id", _goal, all=True)
teams = _listed("teams.list", "name", lambda team: team["status"])
notices = _listed("notices.list", "id", lambda notice: notice["text"])
resources = _listed("resources.list", "name", lambda resource: f"capacity {resource['capacity']}")
settings = _listed("config.list", "key", lambda setting: str(setting["value"]))
paths = _left_to_the_shell("file")
folders = _left_to_the_shell("dir")
