"""The MCP servers of the user's config. Only connection.py imports the SDK."""
