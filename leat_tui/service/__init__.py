"""Everything that a user can do, with no screen, and one stream of typed events. Start at `service.Service`."""
