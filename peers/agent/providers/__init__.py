"""Calls to a model, whatever the provider. Importing this package loads no provider's library."""

from .failures import ModelError
from .http import preload
from .models import Meter, Models
from .reply import Completion

__all__ = ["Completion", "Meter", "ModelError", "Models", "preload"]
