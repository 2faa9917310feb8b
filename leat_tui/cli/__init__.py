"""The commands, thin over the core."""
