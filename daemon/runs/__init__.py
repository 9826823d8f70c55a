"""Hosts and runs: what goals and teams have in common."""
