"""The commands, for both the shell and the session's slash commands. `root.py` imports each module on demand."""
