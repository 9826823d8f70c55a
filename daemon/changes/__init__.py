"""Finished work on its way from a worktree into a checkout."""
