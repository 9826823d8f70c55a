"""The API that an extension's `activate(api)` is given, and the loading of such code in a session or a command."""

from .api import API_VERSION, Api, Invocation

__all__ = ["API_VERSION", "Api", "Invocation"]
