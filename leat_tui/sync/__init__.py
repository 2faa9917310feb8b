"""Moves records from a bus to the store, and the outbox to the bus."""
