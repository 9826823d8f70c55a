"""The one table of commands, for the shell and for slash commands. A module is loaded only when it is used."""
