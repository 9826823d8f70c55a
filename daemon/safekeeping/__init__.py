"""Backups, repair and export."""
