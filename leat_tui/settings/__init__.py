"""Where files live, what the user configured, and what the app remembers."""
