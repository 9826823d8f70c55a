"""The `roost` command and its interactive session."""
