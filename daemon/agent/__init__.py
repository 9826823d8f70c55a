"""The daemon's side of Roost's own agent: conversations, definitions, prompts and limits. Hosts run its loop."""
