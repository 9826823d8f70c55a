"""The Python client's result types and its one-request methods."""

import typing

from shapes import RESULT_MODELS, documented_name, fields, spell, wire_name

from roost.daemon.app.catalog import METHODS
from roost.daemon.core.table import Method

NOTE = "Generated from the daemon's method table by `make generate`."
POSITIONAL = ("id", "run", "name", "scope", "paths", "doing")


def types() -> str:
    lines = [
        f'"""The results of requests. {NOTE}"""',
        "from __future__ import annotations",
        "from dataclasses import dataclass, field",
        "from typing import Any, Literal",
    ]
    for model in sorted(RESULT_MODELS, key=lambda model: len(model.__mro__)):
        parent = model.__base__ if model.__base__ in RESULT_MODELS else None
        lines += [
            "@dataclass(slots=True)",
            f"class {documented_name(model)}({documented_name(parent) if parent else ''}):",
        ]
        for name, field in fields(model).items():
            if parent and name in fields(parent):
                continue
            key = f' = field(metadata={{"key": "{wire_name(model, name)}"}})' if wire_name(model, name) != name else ""
            lines.append(f"    {name}: {spell(field.annotation)}{key}")
            if field.description:
                lines.append(f'    """{field.description}"""')
    return "\n".join(lines)


def calls() -> str:
    lines = [
        f'"""The client\'s methods that are one request each. {NOTE}"""',
        "from typing import Any, Literal",
        "from .flow import Flow",
        "from .link import Link",
        "from .operation import load, operation",
        f"from .protocol.types import {', '.join(map(documented_name, RESULT_MODELS))}",
        "class Calls:",
        "    _link: Link",
    ]
    return "\n".join(lines + [_call(method) for method in METHODS.values() if method.in_client])


def _as_given(shape: object) -> str:
    """A parameter's type, where a model is given as a dict and a time as text."""
    return spell(shape, lambda model: "dict[str, Any]").replace("AwareDatetime", "str")


def _call(method: Method) -> str:
    required, positional, keywords = [], [], []
    for name, field in fields(method.params).items():
        # Not Sequence, which would let a bare string through.
        empty = " | tuple[str, ...]" if field.default == [] else " | None" if field.default == {} else ""
        declared = f"{name}: {_as_given(field.annotation)}{empty}"
        if field.is_required():
            required.append(declared)
        else:
            default = () if field.default == [] else None if field.default == {} else field.default
            (positional if name in POSITIONAL else keywords).append(f"{declared} = {default!r}")
    signature = ", ".join(["self", *required, *positional, *(["*", *keywords] if keywords else [])])
    params = ", ".join(f'"{name}": {name}' for name in fields(method.params))
    result = spell(method.result)
    if typing.get_origin(method.result) is list:
        loaded = f"[load({spell(typing.get_args(method.result)[0])}, item) for item in result]"
    else:
        loaded = "result" if result in ("None", "bool") else f"load({result}, result)"
    return f'''
    @operation
    def {method.handler.__name__}({signature}) -> Flow[{result}]:
        """{method.handler.__doc__}"""
        result = yield from self._link.call("{method.name}", {{{params}}})
        return {loaded}'''
