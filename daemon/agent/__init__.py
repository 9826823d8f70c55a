"""Roost's own agent: its conversations, definitions, providers and limits. Hosts run the loop."""
