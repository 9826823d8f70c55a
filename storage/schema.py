"""The whole declared schema. A test holds the migrations equal to it."""

from . import events, goals, keys, messaging, notices, runs, sessions, teams, trust
from .database import metadata

__all__ = ["events", "goals", "keys", "messaging", "metadata", "notices", "runs", "sessions", "teams", "trust"]
