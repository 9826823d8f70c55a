"""`roost mcp`: MCP on stdio. One runs beside each agent, so it loads no library for that."""
