"""Rules in Autohand's spelling: `tool` or `tool:pattern`, where the pattern is for a whole line or path."""

from .rule import ANY, Kind, NeverMatches, Rule

_KINDS: dict[str, Kind] = {
    "run_command": "command",
    "shell": "command",
    "read_file": "read",
    "fetch_url": "fetch",
    **dict.fromkeys(("fff_grep", "fff_find", "list_tree"), "search"),
    **dict.fromkeys(("write_file", "edit_file", "append_file", "apply_patch", "search_replace"), "edit"),
    "multi_file_edit": "edit",
}
_GIT_COMMANDS = """add branch checkout cherry_pick commit diff fetch log merge pull push rebase reset stash status
switch""".split()  # noqa: SIM905
_DONE_BY_COMMANDS = {"delete_path": "rm", "rename_path": "mv", "copy_path": "cp", "create_directory": "mkdir"}
TOOLS = (*_KINDS, *_DONE_BY_COMMANDS)


def read(text: str, *, denies: bool) -> list[Rule] | None:
    """None if the text is not in this spelling."""
    tool, colon, pattern = text.partition(":")
    pattern = pattern.strip() if colon else ANY
    if tool == ANY and colon:
        kinds: tuple[Kind, ...] = ("command", "read", "edit", "fetch")
        return [Rule(text, "all")] if pattern == ANY else [r for k in kinds for r in _of_kind(text, k, pattern, denies)]
    if tool in _KINDS:
        return _of_kind(text, _KINDS[tool], pattern, denies)
    if tool == "web_search" and pattern == ANY:
        return [Rule(text, "host", "")]
    is_git = tool.startswith("git_") and tool.removeprefix("git_") in _GIT_COMMANDS
    if command := tool.replace("_", " ", 1).replace("_", "-") if is_git else _DONE_BY_COMMANDS.get(tool):
        if pattern != ANY:
            raise NeverMatches(f"Roost's agents do that with `{command}`. Write a rule for that command, or edit:GLOB")
        return [Rule(text, "command", command)]
    return None


def _of_kind(text: str, kind: Kind, pattern: str, denies: bool) -> list[Rule]:
    if not pattern:
        raise NeverMatches("it has no pattern after the colon")
    if pattern == ANY:
        return [Rule(text, kind, ANY, "autohand")]
    prefix = pattern.removesuffix(":*")
    patterns = (
        [pattern] if prefix == pattern else [prefix, f"{prefix}/*", *([f"{prefix} *"] if kind == "command" else [])]
    )
    if kind == "command":
        return [Rule(text, kind, each, "autohand") for each in patterns]
    if denies and pattern.startswith(ANY):
        # It is compared with the whole path, so it also holds outside the workspace.
        patterns.append(f"/{pattern}")
    return [Rule(text, "read" if kind == "search" else kind, each.replace("[", "[[]"), "autohand") for each in patterns]
