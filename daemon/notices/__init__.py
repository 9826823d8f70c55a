"""Notices: what the person must see, kept until acknowledged."""
