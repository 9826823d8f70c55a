"""The parts that commands are declared with."""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any, cast

import click

from ..peers.protocol.durations import parse_duration
from .shell import Shell

Handler = Callable[..., int | None]


class Duration(click.ParamType):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(value)
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)


class FreeText(click.Argument):
    """The words that end a command. After a slash command they are taken as typed."""


class CommandAfterDashes(click.Command):
    """What follows `--` is left in `meta["argv"]`, apart from the command's own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["argv"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


class Group(click.Group):
    """It takes `help`, and `list` for what it shows alone, since people try those first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        elif args[:1] == ["list"] and ctx.parent and "list" not in self.commands:
            args = args[1:]
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not (ctx.resilient_parsing or args[0].startswith("-") or self.get_command(ctx, args[0])):
            from .usage_errors import did_you_mean

            path, root = ctx.command_path.split()[1:], cast(Group, ctx.find_root().command)
            ctx.fail(f"There is no command {' '.join([*path, args[0]])!r}.{did_you_mean(root, path, args[0])}")
        return super().resolve_command(ctx, args)

    def sections(self, ctx: click.Context) -> dict[str, list[str]]:
        return {"Commands": self.list_commands(ctx)}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """With whole sentences, which click would cut at the edge."""
        for title, names in self.sections(ctx).items():
            found = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl([(name, each.get_short_help_str(sys.maxsize)) for name, each in found if each])


def together(*options: Callable[[Handler], Handler]) -> Callable[[Handler], Handler]:
    """Several options as one decorator, in the order of the help."""
    return lambda handler: functools.reduce(lambda inner, option: option(inner), reversed(options), handler)


def json_object(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"That is not valid JSON: {error}.") from None
    if not isinstance(found, dict):
        raise click.UsageError("Give one JSON object.")
    return found


def free_text(*, required: bool = True, **settings: Any) -> Callable[[Handler], Handler]:
    def join(ctx: click.Context, param: click.Parameter, words: tuple[str, ...]) -> str:
        return " ".join(words)

    return click.argument("text", cls=FreeText, nargs=-1, required=required, callback=join, **settings)


def _note_json(ctx: click.Context, param: click.Parameter, value: bool) -> None:
    if value and ctx.obj:
        ctx.obj.as_json = True


_json_option = click.option("--json", is_flag=True, expose_value=False, callback=_note_json, help="Print JSON.")


def command(parent: click.Group | None, name: str | None = None, **settings: Any) -> Callable[[Handler], click.Command]:
    """A command that takes `--json`. Its handler gets the Shell, and may give an exit status."""

    def declare(handler: Handler) -> click.Command:
        return _json_option((parent.command if parent else click.command)(name, **settings)(click.pass_obj(handler)))

    return declare


def group(handler: Callable[[Shell], int | None]) -> click.Group:
    """A group whose handler runs only when no subcommand is given, to show the state."""

    @functools.wraps(handler)
    @click.pass_context
    def bare(ctx: click.Context) -> int | None:
        return None if ctx.invoked_subcommand else handler(ctx.obj)

    return _json_option(click.group(cls=Group, invoke_without_command=True, subcommand_metavar="[COMMAND]")(bare))


def alias(parent: click.Group, name: str, original: click.Command) -> None:
    help = f"The same as `{original.name}`."
    parent.add_command(click.Command(name, callback=original.callback, params=original.params, help=help))
