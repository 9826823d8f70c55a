"""Settings by their dotted keys, however those are spelt."""

import functools
import json
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from pydantic import TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel, to_snake
from pydantic.fields import FieldInfo

from ...peers.protocol.likeness import is_refusal
from ..text.explain import dotted, explain, nearest, quoted
from .fields import Section
from .provider_settings import ExtraBody
from .schema import MACHINE_WIDE, SYNONYMS, Settings

Path: TypeAlias = tuple[str, ...]
ANY_NAME = "NAME"
"""Stands in a key for a name that the user chooses."""
PROFILES = "profiles"


class BadSetting(Exception):
    """A setting that cannot be used. The text names the key and the cause, and the caller adds where it was found."""


@dataclass(frozen=True)
class Key:
    """One setting, under its proper spelling."""

    path: Path
    """The words of the key. Within a profile, they start with `profiles` and that profile's name."""
    field: FieldInfo

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def is_machine_wide(self) -> bool:
        return MACHINE_WIDE in self.field.metadata

    @property
    def holds_object(self) -> bool:
        return _holds_object(self.field)

    def check(self, value: Any) -> Any:
        """Convert a value to this setting's type. Raises BadSetting if it does not fit."""
        try:
            return _adapter(self.field).validate_python(value)
        except ValidationError as error:
            cause = explain(error, self.field.annotation, lambda location: dotted([self.name, *location]))
            raise BadSetting(cause) from None

    def read(self, text: str) -> Any:
        """Convert a value as it is typed on a command line or in a variable. A list is JSON, or has commas."""
        if self.holds_object and text:
            return self._read_json(text, "object")
        if typing.get_origin(self.field.annotation) is not list:
            return self.check(None if text in ("", "null") else text)
        if not text.lstrip().startswith("["):
            return self.check([item.strip() for item in text.split(",") if item.strip()])
        return self._read_json(text, "list")

    def _read_json(self, text: str, kind: str) -> Any:
        try:
            return self.check(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise BadSetting(f"{self.name}: not a JSON {kind} ({error}).") from None


def _holds_object(field: FieldInfo) -> bool:
    """Whether a setting's value is a JSON object, whose own keys are not settings."""
    return ExtraBody in typing.get_args(field.annotation)


@functools.cache
def _adapter(field: FieldInfo) -> TypeAdapter[Any]:
    shape: Any = Annotated[field.annotation, field]
    return TypeAdapter(shape)


def _fields(section: type[Section], prefix: Path = ()) -> Iterator[tuple[Path, FieldInfo]]:
    """Every setting under a section, by its path. `ANY_NAME` stands for the key of a dict."""
    for name, field in section.model_fields.items():
        path, inner = (*prefix, name), field.annotation
        if typing.get_origin(inner) is dict:
            path, inner = (*path, ANY_NAME), typing.get_args(inner)[1]
            field = FieldInfo.from_annotated_attribute(inner, None)
        if isinstance(inner, type) and issubclass(inner, Section):
            yield from _fields(inner, path)
        else:
            yield path, field


FIELDS = dict(_fields(Settings))
_SPELLINGS = {path: path for path in FIELDS} | {
    tuple(synonym.split(".")): tuple(name.split(".")) for synonym, name in SYNONYMS.items()
}


_camel = functools.lru_cache(1024)(to_camel)


def same_word(spelt: str, word: str) -> bool:
    """Whether a word of a key is `word`, in snake case or camel case."""
    return spelt in (word, _camel(word))


def _split_profile(spelt: Path) -> tuple[Path, Path]:
    """Split a key into its `profiles.NAME` prefix, which may be empty, and the rest."""
    return (spelt[:2], spelt[2:]) if spelt[:1] == (PROFILES,) else ((), spelt)


def _starting_with(spelt: Path) -> list[Path]:
    """The keys and synonyms that begin with these words."""
    return [
        spelling
        for spelling in _SPELLINGS
        if len(spelling) >= len(spelt)
        and all(word == ANY_NAME or same_word(part, word) for part, word in zip(spelt, spelling, strict=False))
    ]


def is_section(spelt: Path) -> bool:
    """Whether these words name a group of settings."""
    inner = _split_profile(spelt)[1]
    return any(len(spelling) > len(inner) for spelling in _starting_with(inner))


def is_object(spelt: Path) -> bool:
    """Whether these words name a setting whose value is a JSON object."""
    inner = _split_profile(spelt)[1]
    return any(len(each) == len(inner) and _holds_object(FIELDS[_SPELLINGS[each]]) for each in _starting_with(inner))


def find(spelt: Path) -> Key:
    """The setting that these words spell. Raises BadSetting, with a suggestion, if there is none."""
    profile, inner = _split_profile(spelt)
    candidates = _starting_with(inner)
    for spelling in candidates:
        if len(spelling) == len(inner):
            proper = _SPELLINGS[spelling]
            named = (inner[place] if word == ANY_NAME else word for place, word in enumerate(proper))
            return Key((*profile, *named), FIELDS[proper])
    name = ".".join(spelt)
    inner = tuple(dotted(inner[:10]).split("."))  # Cut short, as only a suggestion is left to make.
    if candidates:
        raise BadSetting(f"{quoted(name)} is a section, not a key. One of its keys is {'.'.join(candidates[0])}.")
    raise BadSetting(f"unknown key {quoted(name)}. The nearest valid one is {_nearest_key(inner)}.")


def _nearest_key(spelt: Path) -> str:
    """The valid key that an unknown one was most likely meant to be."""
    names = [".".join(spelling) for spelling in _SPELLINGS]
    if is_refusal(spelt[-1]) and (len(spelt) == 1 or nearest(spelt[0], ["permissions"])):
        return "permissions.deny"
    # A key is often right but for the sections that it belongs in.
    last_words = nearest(to_snake(spelt[-1]), (name.rpartition(".")[2] for name in names), cutoff=0.8)
    alike = [name for name in names if name.rpartition(".")[2] in last_words]
    likely = [name for name in alike if ANY_NAME not in name or len(spelt) > 1] or alike or names
    typed = to_snake(".".join(spelt))
    return next(iter(nearest(typed, likely, cutoff=0) or nearest(typed, names, cutoff=0)), names[0])


_VARIABLES = {
    f"ROOST_{separator.join(spelling).upper()}": spelling
    for spelling in _SPELLINGS
    if ANY_NAME not in spelling
    for separator in ("_", "__")
}


def for_variable(name: str) -> Key | None:
    """The setting that a `ROOST_*` variable sets, or None."""
    return find(_VARIABLES[name]) if name in _VARIABLES else None
