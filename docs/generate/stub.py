"""Writes peers/rpc.pyi, from which the type checker learns each method's parameters and result."""

import keyword
import re
from collections import defaultdict

from pydantic import BaseModel
from shapes import PARAMETER_MODELS, RESULT_MODELS, documented_name, fields, spell, wire_name

from roost.daemon.app.catalog import METHODS
from roost.daemon.core.table import Method

_OPENING = '''"""The types of `rpc.py`. Generated from the daemon's method table by `make generate`."""
import builtins
from typing import Any, Literal, NotRequired, TypedDict, Unpack
from .protocol import Call as Call
METHODS_THAT_STORE_WORK: frozenset[str]
'''


def source() -> str:
    """The stub: a TypedDict for each model and each method's parameters, and a class for each group of methods."""
    parts = [_OPENING]
    parts += [_result_dict(model) for model in RESULT_MODELS]
    parts += [_parameter_dict(_input_name(model), model) for model in PARAMETER_MODELS]
    groups: dict[str, list[Method]] = defaultdict(list)
    for method in sorted(METHODS.values(), key=lambda method: method.name):
        groups[method.name.rpartition(".")[0]].append(method)
        if fields(method.params):
            parts.append(_parameter_dict(_params_name(method), method.params))
    for group, methods in groups.items():
        if group:
            parts.append(f"class {group}:")
            parts += [_indented(f"@staticmethod\n{_function(method)}") for method in methods]
        else:
            parts += [_function(method) for method in methods]
    return "\n".join(parts)


def with_methods_that_store_work(rpc_source: str) -> str:
    """The source of the hand-written peers/rpc.py, with its one generated constant brought up to date."""
    names = sorted(method.name for method in METHODS.values() if method.stores_work)
    constant = re.compile(r"^(METHODS_THAT_STORE_WORK) = frozenset\([^)]*\)", re.MULTILINE)
    updated, count = constant.subn(rf"\1 = frozenset({{{', '.join(map(repr, names))}}})", rpc_source)
    if count != 1:
        raise ValueError("peers/rpc.py must assign METHODS_THAT_STORE_WORK once.")
    return updated


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())


def _input_name(model: type[BaseModel]) -> str:
    """The name of a model's TypedDict where the model is given as a parameter."""
    return documented_name(model) + ("Input" if model in RESULT_MODELS else "")


def _params_name(method: Method) -> str:
    """`GoalsAddParams` for the method `goals.add`."""
    return "".join(word.capitalize() for word in re.split("[._]", method.name)) + "Params"


def _typed_dict(name: str, types: dict[str, str]) -> str:
    """The source of a TypedDict. With a key such as `from`, it cannot be written as a class."""
    if any(map(keyword.iskeyword, types)):
        entries = ", ".join(f'"{key}": {spelled}' for key, spelled in types.items())
        return f'{name} = TypedDict("{name}", {{{entries}}})'
    body = "\n".join(f"{key}: {spelled}" for key, spelled in types.items())
    return f"class {name}(TypedDict):\n{_indented(body or '...')}"


def _result_dict(model: type[BaseModel]) -> str:
    """The TypedDict of a result, which always has every key."""
    types = {wire_name(model, name): spell(field.annotation) for name, field in fields(model).items()}
    return _typed_dict(documented_name(model), types)


def _parameter_dict(name: str, model: type[BaseModel]) -> str:
    """The TypedDict of a model that a client sends, in which keys with defaults may be left out."""
    types = {}
    for key, field in fields(model).items():
        spelled = spell(field.annotation, _input_name).replace("AwareDatetime", "str")
        # click gives tuples. Sequence would allow those too, but also a bare string.
        spelled = spelled.replace("list[str]", "list[str] | tuple[str, ...]")
        types[key] = spelled if field.is_required() else f"NotRequired[{spelled}]"
    return _typed_dict(name, types)


def _function(method: Method) -> str:
    """The declaration of the function that makes a call of this method."""
    params = f"**params: Unpack[{_params_name(method)}]" if fields(method.params) else ""
    # Many groups have a method called `list`, which hides the built-in type.
    result = re.sub(r"\blist\[", "builtins.list[", spell(method.result))
    return f"def {method.name.rpartition('.')[2]}({params}) -> Call[{result}]: ..."
