"""One run's tools."""

import functools
import importlib
from collections.abc import Awaitable, Callable
from typing import Any, Self

import trio

from ...link import Link
from ...protocol import GRANTS_VARIABLE, RUN_VARIABLE, Json, RoostError
from ...protocol.tool_names import allows
from ...subprocesses import Launcher
from ..keys import Keys
from ..messages import ToolCall, ToolSchema, well_formed
from . import commands, contributed, files, search
from .consent import Consent
from .own import OwnTools
from .placeholders import Placeholders
from .results import Denied, Mistake, Tool, ToolResult, checked, cut, parse_arguments

Use = Callable[[Json], Awaitable[ToolResult]]
_OWN_SERVER = "roost"


def _built_in(schema: ToolSchema, work: Callable[..., Awaitable[ToolResult]], *, is_read_only: bool = False) -> Tool:
    return Tool(schema, lambda arguments: work(**checked(arguments, schema)), is_read_only)


class Toolbox:
    def __init__(
        self,
        link: Link,
        terms: Json,
        directory: str,
        environment: dict[str, str],
        keys: Keys,
        on_process_start: Callable[[int], None],
        extra: dict[str, tuple[ToolSchema, Use]] | None = None,
    ) -> None:
        """`link` is greeted with the run's marker. An `extra` tool is judged as Roost's own, and caps itself."""
        self._terms, self._directory, self._keys = terms, directory, keys
        limits = self._limits = terms["limits"]
        seconds = limits["max_tool_seconds"]
        marked = environment | {RUN_VARIABLE: link.hello["run"]}
        self._environment = commands.inherited(marked, terms["env"], keys)
        consent = self._consent = Consent(link, directory, environment.get(GRANTS_VARIABLE, ""))
        for variables in (environment, terms["env"]["set"], *(server["env"] for server in terms["servers"])):
            keys.secrets.add(variables, terms["secret_names"])
        keys.secrets.add_env_files(directory, terms["secret_names"])
        placeholders = self.placeholders = Placeholders(keys.redact_output)
        self._files = files.Files(consent, directory, limits, placeholders)
        self._own = OwnTools(link, directory, self._environment, seconds)
        self._servers: list[Any] = []
        self._self_capped = {commands.RUN["name"], *(extra or ())}
        self._tools: dict[str, Tool] = {}
        self._withheld: set[str] = set(terms["withheld"])
        finder = search.Search(consent, directory, self._environment, seconds, placeholders.hide)
        self.launcher = Launcher(directory, self._environment, commands.end_tree, on_process_start)
        self._commands = commands.Commands(consent, self.launcher, limits, keys)
        self._contributed: list[str] = []
        self._offer(
            _built_in(files.READ, self._files.read, is_read_only=True),
            _built_in(files.WRITE, self._files.write),
            _built_in(files.EDIT, self._files.edit),
            _built_in(search.SEARCH, finder.find, is_read_only=True),
            _built_in(commands.RUN, self._commands.run),
            *(self._judged(schema, use) for schema, use in (extra or {}).values()),
            *(self._judged(each, functools.partial(self._own.use, each["name"])) for each in terms["own"]),
        )

    def _offer(self, *tools: Tool) -> None:
        for tool in tools:
            if (name := tool.schema["name"]) in self._withheld or not allows(self._terms["tools"], name):
                self._withheld.add(name)
            else:
                self._tools.setdefault(name, tool)

    def _judged(self, schema: ToolSchema, use: Use) -> Tool:
        async def judged(arguments: Json) -> ToolResult:
            async with self._consent.to("tool", server=_OWN_SERVER, subject=schema["name"]):
                return await use(arguments)

        return Tool(schema, judged)

    async def __aenter__(self) -> Self:
        try:
            if self._terms["servers"]:
                await self._open_servers()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def _open_servers(self) -> None:
        servers = await trio.to_thread.run_sync(importlib.import_module, ".servers", __package__)
        shared = (self._consent, self._directory, self._environment, self._keys, self._limits["max_tool_seconds"])
        self._servers = [servers.Server(terms, *shared) for terms in self._terms["servers"]]
        for server in self._servers:
            await server.settled.wait()
            self._offer(*server.tools)
            await self._consent.call("tools.server", name=server.name, problem=server.problem)

    async def __aexit__(self, *_: object) -> None:
        self._own.close()
        with trio.CancelScope(shield=True):
            for server in self._servers:
                await server.close()

    async def refresh(self) -> None:
        """Offer the tools that extensions give now, unless the mode runs no command."""
        if commands.RUN["name"] in self._terms["withheld"]:
            return
        found = await contributed.in_force(self._consent, self._commands.run)
        for name in self._contributed:
            self._tools.pop(name, None)
        self._contributed = [tool.schema["name"] for tool in found]
        self._self_capped.update(self._contributed)
        self._offer(*found)

    @property
    def schemas(self) -> list[ToolSchema]:
        return [tool.schema for tool in self._tools.values()]

    def begin_turn(self) -> None:
        self._files.writes = 0

    def is_read_only(self, name: str) -> bool:
        return name in self._tools and self._tools[name].is_read_only

    async def mail(self) -> ToolResult:
        """What has come for the run, labelled as peers' text."""
        return await self._own.mail()

    async def call(self, call: ToolCall) -> ToolResult:
        """A model's mistake is an error in the result."""
        try:
            tool, arguments = await self._tool(call["name"]), self._arguments(call["arguments"])
            if call["name"] in (commands.RUN["name"], *self._contributed) or call["name"].startswith("mcp__"):
                self.placeholders.check_arguments(str(arguments))
            result = await tool.use(arguments)
            if not tool.is_read_only:  # A command's output or a task's log has been redacted already.
                self.placeholders.note_shown(result.text)
        except Denied as refusal:
            result = ToolResult.refusal(refusal)
        except RoostError as error:
            result = ToolResult(f"{error.code}: {error.message}", is_error=True)
        except (Mistake, OSError, ValueError) as error:
            result = ToolResult(str(error), is_error=True)
        text = self.placeholders.hide(well_formed(result.text))
        # Mail comes in pages already, and what was cut from it would never come again.
        is_capped = call["name"] in self._self_capped or result.mail
        return result._replace(text=text if is_capped else cut(text, self._limits["max_tool_output_characters"]))

    async def _tool(self, name: str) -> Tool:
        if name in self._withheld:
            async with self._consent.to("tool", server=_OWN_SERVER, subject=name, offered=False):
                pass  # The daemon refuses it, and logs that.
        if name not in self._tools:
            raise Mistake(f"There is no tool {name!r}. There are: {', '.join(self._tools) or 'none'}.")
        return self._tools[name]

    def _arguments(self, text: str) -> Json:
        if self._keys.redact(text) != text:
            raise Denied("the arguments hold a provider's key")
        return parse_arguments(text)
