"""The commands, for both the shell and the session's slash commands. `root.py` imports a module only when it is used."""
