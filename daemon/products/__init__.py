"""Sessions of agent products, such as Claude Code. Adapters in `peers/products` translate hooks; the rules are here."""
