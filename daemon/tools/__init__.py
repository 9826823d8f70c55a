"""The tools that Roost offers to models, over MCP or to its own agent. Each puts a few methods under one name."""
