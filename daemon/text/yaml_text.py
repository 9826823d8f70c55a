"""YAML whose scalars stay as they were typed, so that `run: true`, `id: 010` and `alias: no` are text.

The models that read it turn text into numbers and booleans where they want them.
"""

from typing import Any

import yaml
from yaml.composer import Composer

from .document_types import TooManyValues, Unquoted, UnreadableDocument, without_duplicates
from .explain import quoted

MAX_CHARACTERS = 32 << 20
_MERGE = "tag:yaml.org,2002:merge"


class _Loader(Composer, yaml.CSafeLoader):  # pyright: ignore[reportIncompatibleMethodOverride]
    """A safe loader that limits a document's size and refuses duplicate keys.

    libyaml parses, for speed. Python composes, because deep nesting overflows the C composer's stack.
    """

    def __init__(self, text: str, most_values: int) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)
        self._most_values = most_values
        self._values = self._characters = 0
        self._anchored: dict[str, tuple[int, int]] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Compose a node, and count its values and characters against the limits.

        An alias counts as all that it stands for, since a few lines of aliases can stand for more than memory holds.
        """
        event: Any = self.peek_event()
        values, characters = self._values, self._characters
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchored:
                mark: Any = event.start_mark
                raise yaml.MarkedYAMLError(problem="an alias is inside its own anchor", problem_mark=mark)
            more_values, more_characters = self._anchored[event.anchor]
        else:
            more_values, more_characters = 1, len(getattr(event, "value", ""))
        self._values += more_values
        self._characters += more_characters
        if self._values > self._most_values:
            raise TooManyValues(self._most_values)
        if self._characters > MAX_CHARACTERS:
            raise UnreadableDocument(f"its aliases stand for over {MAX_CHARACTERS >> 20} MiB of text")
        if event.anchor:
            self._anchored[event.anchor] = self._values - values, self._characters - characters
        return node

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


for _type in ("bool", "int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_type}", lambda _, node: Unquoted(node.value))
for _type in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_type}", _Loader.construct_yaml_str)
for _type in ("binary", "set", "omap", "pairs"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_type}", _Loader.construct_undefined)


def load(text: str, most_values: int) -> Any:
    """Parse one YAML document. A syntax error is raised as a ValueError that quotes the line."""
    try:
        return _Loader(text, most_values).get_single_data()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        cause = " ".join(filter(None, (error.problem, error.context)))
        if mark:
            # The line shows a tab or a no-break space, which libyaml's words do not name.
            lines = text.splitlines()
            line = lines[mark.line] if mark.line < len(lines) else ""
            cause += f" (line {mark.line + 1}, column {mark.column + 1}: {quoted(line)})"
        raise ValueError(cause) from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).splitlines()[0]) from None
