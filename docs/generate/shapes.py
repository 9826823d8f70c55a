"""Reads the types in the daemon's method table, and spells them as Python source."""

import types
import typing
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from roost.daemon.app.catalog import METHODS


def fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """A model's fields, with their forward references resolved."""
    model.model_rebuild()
    return model.model_fields


def documented_name(model: type[BaseModel]) -> str:
    """A model's name in the protocol: its own `title` if it has one, and otherwise the name of its class."""
    title = model.model_config.get("title")
    inherited = [base.model_config.get("title") for base in model.__bases__ if issubclass(base, BaseModel)]
    return title if title and title not in inherited else model.__name__


def wire_name(model: type[BaseModel], name: str) -> str:
    """The key that a field has in a result's JSON."""
    alias = fields(model)[name].serialization_alias
    return alias if alias and model.model_config.get("serialize_by_alias") else name


def _is_model(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, BaseModel)


def spell(shape: Any, name_model: Callable[[type[BaseModel]], str] = documented_name) -> str:
    """A type as Python source."""
    origin, parts = typing.get_origin(shape), typing.get_args(shape)
    if origin is typing.Annotated:
        return spell(parts[0], name_model)
    if origin is typing.Literal:
        return "Literal[" + ", ".join(f'"{part}"' for part in parts) + "]"
    spelled_parts = [spell(part, name_model) for part in parts]
    if origin in (typing.Union, types.UnionType):
        return " | ".join(spelled_parts)
    if origin:
        return f"{origin.__name__}[{', '.join(spelled_parts)}]"
    if _is_model(shape):
        return name_model(shape)
    return "None" if shape is type(None) else shape.__name__


def models(shapes: Iterable[Any]) -> list[type[BaseModel]]:
    """Every model that these types hold at any depth, sorted by documented name."""
    found, waiting = set(), list(shapes)
    while waiting:
        shape = waiting.pop()
        if not _is_model(shape):
            waiting += typing.get_args(shape)
        elif shape not in found:
            found.add(shape)
            waiting += [field.annotation for field in fields(shape).values()]
    names = [documented_name(model) for model in found]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise TypeError(f"Two models of the protocol have each of these names: {', '.join(twice)}")
    return sorted(found, key=documented_name)


RESULT_MODELS = models(method.result for method in METHODS.values())
PARAMETER_MODELS = models(field.annotation for method in METHODS.values() for field in fields(method.params).values())
"""The models that are given inside a parameter."""
