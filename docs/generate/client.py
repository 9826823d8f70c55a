"""Writes the Python client's result types, in peers/protocol/types.py, and its one-call methods, in peers/calls.py."""

import typing

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from shapes import RESULT_MODELS, documented_name, fields, spell, wire_name

from roost.daemon.app.catalog import METHODS
from roost.daemon.core.table import Method

_NOTE = "Generated from the daemon's method table by `make generate`."
_POSITIONAL = ("id", "run", "name", "scope", "paths", "doing")
"""The optional parameters that may be given by position. Required ones always may."""


def types() -> str:
    """The source of peers/protocol/types.py: a dataclass for each model that a result holds."""
    lines = [
        f'"""The results of requests. {_NOTE}"""',
        "from __future__ import annotations",
        "from dataclasses import dataclass, field",
        "from typing import Any, Literal",
    ]
    # A base class must be written before its subclasses.
    for model in sorted(RESULT_MODELS, key=lambda model: len(model.__mro__)):
        lines += _dataclass(model)
    return "\n".join(lines)


def _dataclass(model: type[BaseModel]) -> list[str]:
    """The lines of a model's dataclass. If the model's base is a result too, its dataclass is the base here."""
    base = next((each for each in RESULT_MODELS if each is model.__base__), None)
    lines = ["@dataclass(slots=True)", f"class {documented_name(model)}({documented_name(base) if base else ''}):"]
    for name, field in fields(model).items():
        if base and name in fields(base):
            continue
        key = wire_name(model, name)
        metadata = "" if key == name else f' = field(metadata={{"key": "{key}"}})'
        lines.append(f"    {name}: {spell(field.annotation)}{metadata}")
        if field.description:
            lines.append(f'    """{field.description}"""')
    return lines


def calls() -> str:
    """The source of peers/calls.py: a method of the Python client for each handler that is marked `in_client`."""
    lines = [
        f'"""The client\'s methods that are one request each. {_NOTE}"""',
        "from typing import Any, Literal",
        "from .flow import Flow",
        "from .link import Link",
        "from .operation import load, operation",
        "from .protocol import Call",
        f"from .protocol.types import {', '.join(map(documented_name, RESULT_MODELS))}",
        "class Calls:",
        "    _link: Link",
    ]
    return "\n".join(lines + [_client_method(method) for method in METHODS.values() if method.in_client])


def _client_method(method: Method) -> str:
    """The source of one method of the client. It has its handler's name and docstring."""
    params = ", ".join(f'"{name}": {name}' for name in fields(method.params))
    return f'''
    @operation
    def {method.handler.__name__}({_signature(method)}) -> Flow[{spell(method.result)}]:
        """{method.handler.__doc__}"""
        result = yield from self._link.call(Call("{method.name}", {{{params}}}))
        return {_loaded_result(method)}'''


def _signature(method: Method) -> str:
    """A client method's parameters: the required ones, the optional ones that go by position, and the rest."""
    required, positional, keyword_only = [], [], []
    for name, field in fields(method.params).items():
        if field.is_required():
            required.append(_parameter(name, field))
        elif name in _POSITIONAL:
            positional.append(_parameter(name, field))
        else:
            keyword_only.append(_parameter(name, field))
    if keyword_only:
        keyword_only.insert(0, "*")
    return ", ".join(["self", *required, *positional, *keyword_only])


def _parameter(name: str, field: FieldInfo) -> str:
    """One parameter of a client method. A model is given as a dict, and a time as text."""
    annotation = spell(field.annotation, lambda model: "dict[str, Any]").replace("AwareDatetime", "str")
    if field.is_required():
        return f"{name}: {annotation}"
    # A default in Python must not be mutable.
    if field.default == []:
        return f"{name}: {annotation} | tuple[str, ...] = ()"
    if field.default == {}:
        return f"{name}: {annotation} | None = None"
    return f"{name}: {annotation} = {field.default!r}"


def _loaded_result(method: Method) -> str:
    """The expression that turns the JSON in the variable `result` into what the client's method returns."""
    if typing.get_origin(method.result) is list:
        [item] = typing.get_args(method.result)
        return f"[load({spell(item)}, item) for item in result]"
    spelled = spell(method.result)
    return "result" if spelled in ("None", "bool") else f"load({spelled}, result)"
