"""Roost's Python client. `roost.peers.aio` is its async twin, and `roost.peers.protocol.types` has the results."""

from typing import TYPE_CHECKING

from .protocol import RoostError

if TYPE_CHECKING:
    from .agent.blocking import Agent
    from .client import Client, connect

__all__ = ["Agent", "Client", "RoostError", "connect"]


def __getattr__(name: str) -> object:
    # Every shell command imports this package, and none should pay for the typed client.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(".agent.blocking" if name == "Agent" else ".client", __name__), name)
