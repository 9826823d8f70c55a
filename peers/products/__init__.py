"""Adapters for agent products. Each translates hooks to the daemon's `hooks.*` and back, and holds no rule.

A process starts for some of these hooks, so they import little.
"""

HOOK_SECONDS = 600
"""The time-out that `roost setup` gives a hook before a tool, and a call of one of Roost's tools."""

HOOK_TOOL = "hook"
"""A tool that the relay does not list. A product calls it with a hook's payload, which saves starting a process."""
