"""The tools that Roost's own agent can call."""
