"""Agent products' hooks. A product's adapter translates them to the daemon's `hooks.*` methods, which hold the rules.

Some hooks each start a process, so these modules import little.
"""

HOOK_SECONDS = 600
"""The time-out that `roost setup` sets for the hook before a tool call, and for a call of one of Roost's tools."""

HOOK_TOOL = "hook"
"""A tool that the relay does not list. A product calls it with a hook's payload, which saves starting a process."""

WAKE_MODE = "wake"
"""The mode in which the hook program waits until a turn is due, then prints a prompt on stderr and exits 2."""

FALLBACK_MODE = "fallback"
"""The mode in which the hook program handles a hook only if the conversation's hooks do not reach a relay."""
