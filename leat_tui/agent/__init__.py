"""The front end that coding agents meet: their settings, their hooks, and the MCP server."""
