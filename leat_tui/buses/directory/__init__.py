"""Agent Bus in a directory."""
