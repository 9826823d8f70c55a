"""Which tools an agent has: a list of globs, where `!GLOB` takes away and None is all."""

import fnmatch


def allows(tools: list[str] | None, name: str) -> bool:
    if tools is None:
        return True
    matching = [each for each in tools if fnmatch.fnmatchcase(name, each.removeprefix("!"))]
    return bool(matching) and not any(each.startswith("!") for each in matching)
