"""`roost mcp`, the relay: an MCP server on stdio. One runs beside each agent, so it loads no MCP library."""
