"""The index (a cache) and the state (the user's own, never to be lost)."""
