"""Awareness: who has claimed or changed which files, and what a write or a command would run into."""
