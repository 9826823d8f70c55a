"""Decides which tools an agent has."""

import fnmatch


def allows(tools: list[str] | None, name: str) -> bool:
    """Whether a list of globs gives an agent the tool `name`. `!GLOB` takes tools away, and None gives all."""
    if tools is None:
        return True
    matching = [each for each in tools if fnmatch.fnmatchcase(name, each.removeprefix("!"))]
    return bool(matching) and not any(each.startswith("!") for each in matching)
