"""Drivers that run the real agent products against the scripted model."""
