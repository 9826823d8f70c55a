"""Reading the method table's types."""

import types
import typing
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo


def fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    model.model_rebuild()
    return model.model_fields


def spell(shape: Any) -> str:
    """A type as Python source."""
    origin, parts = typing.get_origin(shape), typing.get_args(shape)
    if origin is typing.Annotated:
        return spell(parts[0])
    if origin is typing.Literal:
        return "Literal[" + ", ".join(f'"{part}"' for part in parts) + "]"
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(spell, parts))
    if origin:
        return f"{origin.__name__}[{', '.join(map(spell, parts))}]"
    return "None" if shape is type(None) else shape.__name__


def models(shapes: Iterable[Any]) -> list[type[BaseModel]]:
    """Every model that these types hold, by name."""
    found, waiting = set(), list(shapes)
    while waiting:
        shape = waiting.pop()
        if not (isinstance(shape, type) and issubclass(shape, BaseModel)):
            waiting += typing.get_args(shape)
        elif shape not in found:
            found.add(shape)
            waiting += [field.annotation for field in fields(shape).values()]
    names = [model.__name__ for model in found]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise TypeError(f"Two models of the protocol have each of these names: {', '.join(twice)}")
    return sorted(found, key=lambda model: model.__name__)


def wire_name(model: type[BaseModel], name: str) -> str:
    return (model.model_config.get("serialize_by_alias") and fields(model)[name].serialization_alias) or name
