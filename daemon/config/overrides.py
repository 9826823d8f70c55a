"""What a connection lays over the files. It is kept as JSON, and holds only what names a setting."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from ..text.explain import quoted
from . import keys
from .keys import BadSetting
from .layers import Layer


class Overrides(NamedTuple):
    """A client's `ROOST_CONFIG`, its profile, its `ROOST_*` variables and its `--set` assignments."""

    config: str | None
    profile: str | None
    variables: dict[str, str]
    assignments: list[str]

    @staticmethod
    def load(stored: str) -> "Overrides":
        return Overrides(*json.loads(stored))

    def store(self) -> str:
        """The overrides as JSON, without variables that name no setting. Raises BadSetting for an unusable value."""
        named = {name: text for name, text in sorted(self.variables.items()) if text and keys.for_variable(name)}
        kept = self._replace(variables=named)
        # Reading the layers checks every value.
        list(kept.from_variables())
        list(kept.from_assignments())
        return json.dumps(kept)

    def from_variables(self) -> Iterator[tuple[str, Layer]]:
        """A layer for each variable that names a setting, with the variable's name."""
        for name, text in self.variables.items():
            if key := keys.for_variable(name):
                try:
                    yield name, {key.path: key.read(text)}
                except BadSetting as error:
                    raise BadSetting(f"{name}: {error}") from None

    def from_assignments(self) -> Iterator[tuple[str, Layer]]:
        """A layer for each `KEY=VALUE`, with `--set` as its origin."""
        for assignment in self.assignments:
            name, equals, text = assignment.partition("=")
            try:
                if not equals:
                    raise BadSetting(f"write KEY=VALUE, not {quoted(assignment)}.")
                key = keys.find(tuple(name.strip().split(".")))
                if key.path[0] == keys.PROFILES:
                    raise BadSetting("profiles are defined in files. Give the key alone.")
                yield "--set", {key.path: key.read(text)}
            except BadSetting as error:
                raise BadSetting(f"--set: {error}") from None
