"""Lifecycle hooks: commands from the settings that run when something happens.

The daemon runs the hooks on the event log's events. A host runs the hooks on what its own agent does.
"""
