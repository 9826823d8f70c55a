"""Permissions: what an agent that Roost runs may do, by the rules or else by the person's answer."""
