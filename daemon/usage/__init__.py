"""Turns and what they cost. Only reported usage counts, and it counts once."""
