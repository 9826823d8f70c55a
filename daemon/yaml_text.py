"""YAML whose scalars stay as they were typed, so that `run: true`, `id: 010` and `alias: no` are text.

The models that read it turn text into numbers and booleans where they want them.
"""

from typing import Any

import yaml
from yaml.composer import Composer

from .documents import without_duplicates
from .explain import quoted

_MERGE = "tag:yaml.org,2002:merge"


# libyaml parses, for speed. Python composes, because deep nesting overflows the C composer's stack.
class _Loader(Composer, yaml.CSafeLoader):  # pyright: ignore[reportIncompatibleMethodOverride]
    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        # YAML would drop the `!` of `run: ! grep x`, and so turn the command's result round.
        event: Any = self.peek_event()
        if event.tag == "!":
            problem = "a value that starts with ! must be in quotes"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        return super().compose_scalar_node(anchor)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        try:
            without_duplicates((str(key.value), None) for key, _ in node.value if key.tag != _MERGE)
        except ValueError as error:
            raise yaml.MarkedYAMLError(problem=str(error), problem_mark=node.start_mark) from None
        return node


for _type in ("bool", "int", "float", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_type}", _Loader.construct_yaml_str)


def load(text: str) -> Any:
    try:
        return _Loader(text).get_single_data()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        cause = " ".join(filter(None, (error.problem, error.context)))
        if mark:
            # The line shows a tab or a no-break space, which libyaml's words do not name.
            line = [*text.splitlines(), ""][mark.line :][:1]
            cause += f" (line {mark.line + 1}, column {mark.column + 1}: {quoted(''.join(line))})"
        raise ValueError(cause) from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).splitlines()[0]) from None
