from tests.support.leatbus import agent, bus, join, relay, serve, stack, tree  # noqa: F401
