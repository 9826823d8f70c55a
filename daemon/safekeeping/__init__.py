"""Backups, pruning, repair and export."""
