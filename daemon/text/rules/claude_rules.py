"""Rules in Claude Code's spelling: `Tool` or `Tool(specifier)`."""

import re
from fnmatch import fnmatchcase

from .rule import ANY, Kind, NeverMatches, Rule

_KINDS: dict[str, Kind] = {
    "Bash": "command",
    "WebFetch": "fetch",
    **dict.fromkeys(("Read", "NotebookRead"), "read"),
    **dict.fromkeys(("Grep", "Glob", "LS"), "search"),
    **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit"),
}
_SUB_AGENTS = ("Agent", "Task")
_OTHER_TOOLS = """AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode
ExitWorktree KillShell ListMcpResourcesTool LSP Monitor PowerShell ReadMcpResourceTool SendMessage Skill SlashCommand
TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch WebSearch""".split()  # noqa: SIM905
TOOLS = (*_KINDS, *_SUB_AGENTS, *_OTHER_TOOLS)
_SHAPE = re.compile(r"([\w*.-]+)(?:\((.*)\))?", re.DOTALL)


def read(text: str, *, denies: bool) -> list[Rule] | None:
    """Parse a rule in Claude Code's spelling. Return None if the text is in another spelling."""
    if not (found := _SHAPE.fullmatch(text)):
        return None
    tool, specifier = found[1], found[2]
    if tool.startswith("mcp__"):
        return [_mcp_tool_rule(text, tool, specifier, denies)]
    if tool in TOOLS:
        return _rules_for_tool(text, tool, ANY if specifier is None else specifier.strip(), denies)
    if specifier is not None:
        meant = next((f". Did you mean {each}({specifier})?" for each in TOOLS if each.lower() == tool.lower()), "")
        raise NeverMatches(f"Claude Code has no tool {tool}{meant}")
    if denies and tool == ANY:
        return [Rule(text, "all")]
    named = [each for each in TOOLS if tool[0].isupper() and fnmatchcase(each, tool)]
    if named and not denies:
        raise NeverMatches("only a deny rule may have a wildcard in a tool's name")
    return [rule for each in named for rule in _rules_for_tool(text, each, ANY, denies)] or None


def _mcp_tool_rule(text: str, name: str, specifier: str | None, denies: bool) -> Rule:
    """Translate `mcp__SERVER__TOOL` or `mcp__SERVER` into a rule for `SERVER/TOOL`."""
    server, _, tool = name.removeprefix("mcp__").partition("__")
    if specifier not in (None, ANY):
        raise NeverMatches(f"Roost does not compare a tool's arguments. Write {name}")
    if not server or (ANY in server and not denies):
        raise NeverMatches("it must name one server, as in mcp__SERVER__*")
    return Rule(text, "tool", f"{server}/{tool or ANY}")


def _rules_for_tool(text: str, tool: str, specifier: str, denies: bool) -> list[Rule]:
    """Translate a rule for one of Claude Code's built-in tools. The specifier is the text in its brackets."""
    kind = _KINDS.get(tool)
    if not specifier:
        raise NeverMatches(f"its brackets are empty. For every use, write {tool}")
    if not kind and specifier != ANY:
        raise NeverMatches(f"Roost does not see the arguments of {tool}. For every use, write {tool}")
    if tool in _SUB_AGENTS:
        return [Rule(text, "tool", name) for name in (*_SUB_AGENTS, "roost/delegate")]
    if not kind:
        # A search of the web is reported as a fetch that has no address.
        return [Rule(text, "tool", tool), *([Rule(text, "host", "")] if tool == "WebSearch" else [])]
    if kind == "command":
        return [Rule(text, kind, pattern, "claude") for pattern in _command_patterns(specifier, denies)]
    if specifier == ANY:
        return [Rule(text, kind, "/**", "claude") if kind == "read" and not denies else Rule(text, kind)]
    if kind == "fetch":
        return [_domain_rule(text, specifier)]
    kinds: list[Kind] = ["edit"] if kind == "edit" else ["read"]
    if denies and kind != "edit":
        kinds.append("edit")  # A file that may not be read may not be edited either.
    return [Rule(text, each, _path_glob(specifier, denies), "claude") for each in kinds]


def _command_patterns(specifier: str, denies: bool) -> list[str]:
    """Translate the specifier of `Bash(...)` into patterns, rewriting a final `:*` as a plain wildcard."""
    if re.match(r"\S+:\* ", specifier):
        raise NeverMatches("`:*` is a wildcard only at the end. Write a space and `*`")
    if not specifier.endswith(":*"):
        return [specifier]
    start = specifier[:-2].rstrip()
    # People also write `npm run deploy:*` for `deploy:prod`, and `curl https://host/:*` for any page.
    as_meant = specifier if start[-1:].isalnum() else f"{start}*"
    return [f"{start} *", as_meant] if denies and " " in start else [f"{start} *"]


def _domain_rule(text: str, specifier: str) -> Rule:
    """Translate `WebFetch(domain:HOST)` into a rule for that host, or for every fetch if the host is `*`."""
    if not (found := re.fullmatch(r"domain: ?([^\s/:]+)", specifier)):
        raise NeverMatches("WebFetch takes the name of a host, as in WebFetch(domain:example.com)")
    return Rule(text, "fetch") if found[1] == ANY else Rule(text, "host", found[1].lower().removesuffix("."))


def _path_glob(specifier: str, denies: bool) -> str:
    """Translate the gitignore-style path in a Claude Code rule into a glob, absolute or relative to the workspace."""
    if specifier.startswith("!") or re.match("(file_|notebook_)?path:", specifier):
        raise NeverMatches("it takes a pattern of paths, with no `!` or parameter's name before it")
    path = re.sub(r"\\(.)", lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], specifier)
    if path.startswith(("//", "~/")):
        return path.removeprefix("/")
    if path.startswith("/"):
        return path[1:] or "**"
    name = path.removeprefix("./").removesuffix("/**") if denies else path
    is_at_any_depth = "/" not in name.removesuffix("/") and name not in (".", "..", "")
    return f"**/{name}" if is_at_any_depth else path
