"""Sessions of agent products, such as Claude Code. Adapters translate their hooks, and every rule is here."""
