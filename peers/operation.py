"""Turns a flow into a method of both Python clients, and a result from the daemon into its dataclass."""

import dataclasses
import functools
import typing
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from . import flow
from .flow import Flow

P = ParamSpec("P")
T = TypeVar("T")


class Blocking:
    """The base of a client whose operations block until they are done."""

    def _with_runner(self, method: Callable[..., Flow[Any]]) -> Callable[..., Any]:
        """A function that makes the method's flow and runs it by blocking."""
        return lambda *args, **kwargs: flow.run(method(*args, **kwargs))


class Awaiting:
    """The base of a client whose operations are coroutines."""

    def _with_runner(self, method: Callable[..., Flow[Any]]) -> Callable[..., Any]:
        """A coroutine function that makes the method's flow and awaits it."""
        from . import async_flow

        async def run(*args: Any, **kwargs: Any) -> Any:
            return await async_flow.run(method(*args, **kwargs))

        return run


class operation(Generic[P, T]):
    """Decorates a method that is written as a flow. It blocks on a `Blocking` client, and is async on an `Awaiting`."""

    def __init__(self, method: Callable[Concatenate[Any, P], Flow[T]]) -> None:
        self._method = method
        self.__doc__ = method.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Blocking | Awaiting | None, owner: type) -> Any:
        if client is None:
            return self
        method = self._method.__get__(client)
        runnable = functools.wraps(method)(client._with_runner(method))
        # An attribute of the instance hides this descriptor, so the wrapping is done once for each client.
        vars(client)[method.__name__] = runnable
        return runnable


def load(shape: type[T], result: Mapping[str, Any]) -> T:
    """Convert a result into a dataclass of protocol/types.py. Fields that a newer daemon added are left out."""
    return shape(*[_load_nested(nested, result[key]) if nested else result[key] for key, nested in _wire_fields(shape)])


def _load_nested(shape: type, value: Any) -> Any:
    """Convert a field's value that is one result, a list of results, or None."""
    if isinstance(value, list):
        return [load(shape, item) for item in value]
    return None if value is None else load(shape, value)


@functools.cache
def _wire_fields(shape: Any) -> list[tuple[str, Any]]:
    """For each field of a dataclass: its key in the JSON, and the dataclass that it holds, or None for plain data."""
    hints = typing.get_type_hints(shape)
    found = []
    for field in dataclasses.fields(shape):
        candidates = (hints[field.name], *typing.get_args(hints[field.name]))
        nested = next(filter(dataclasses.is_dataclass, candidates), None)
        found.append((field.metadata.get("key", field.name), nested))
    return found
