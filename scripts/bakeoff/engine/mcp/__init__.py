"""A client for MCP servers, and the two ways to reach one."""
