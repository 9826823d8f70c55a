"""The whole declared schema. A test holds the migrations equal to it."""

from . import (
    awareness,
    conversations,
    events,
    extensions,
    goals,
    keys,
    lifecycle_hooks,
    messaging,
    notices,
    permissions,
    products,
    resources,
    runs,
    sessions,
    teams,
    trust,
    usage,
)
from .database import metadata

__all__ = [
    "awareness",
    "conversations",
    "events",
    "extensions",
    "goals",
    "keys",
    "lifecycle_hooks",
    "messaging",
    "metadata",
    "notices",
    "permissions",
    "products",
    "resources",
    "runs",
    "sessions",
    "teams",
    "trust",
    "usage",
]
