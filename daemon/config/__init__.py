"""Configuration: its keys, its layers, and trust in a repository's own settings."""
