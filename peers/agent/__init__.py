"""Roost's own agent: the loop that a host runs, and the client that drives it."""
