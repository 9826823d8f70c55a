"""The tools that a model is offered, over MCP or otherwise. Each is a few methods of the table under one name."""
