"""Agent Bus in the comments of a GitHub issue."""
