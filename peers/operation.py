"""One flow serves as a blocking method of one client and a coroutine method of the other."""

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
    def _bind(self, method: Callable[..., Flow[Any]]) -> Callable[..., Any]:
        return lambda *args, **kwargs: flow.run(method(*args, **kwargs))


class Awaiting:
    def _bind(self, method: Callable[..., Flow[Any]]) -> Callable[..., Any]:
        from . import async_flow

        async def bound(*args: Any, **kwargs: Any) -> Any:
            return await async_flow.run(method(*args, **kwargs))

        return bound


class operation(Generic[P, T]):
    def __init__(self, method: Callable[Concatenate[Any, P], Flow[T]]) -> None:
        self._method = method
        self.__doc__ = method.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        method = self._method.__get__(client)
        bound = vars(client)[method.__name__] = functools.wraps(method)(client._bind(method))
        return bound


def load(shape: type[T], data: Mapping[str, Any]) -> T:
    """A result as its dataclass. Fields that a newer daemon added are left out."""
    return shape(*[_convert(inner, data[key]) if inner else data[key] for key, inner in _fields(shape)])


def _convert(shape: type, value: Any) -> Any:
    return [load(shape, item) for item in value] if isinstance(value, list) else value and load(shape, value)


@functools.cache
def _fields(shape: Any) -> list[tuple[str, Any]]:
    """Each field's name on the wire, and the dataclass that it holds, if any."""
    hints = typing.get_type_hints(shape)
    return [
        (
            field.metadata.get("key", field.name),
            next(filter(dataclasses.is_dataclass, (hints[field.name], *typing.get_args(hints[field.name]))), None),
        )
        for field in dataclasses.fields(shape)
    ]
