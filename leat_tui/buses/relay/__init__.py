"""mcp-dispatch's local relay: a folder with an inbox for each agent, and a file for each message."""
