"""Saving an open bus under a name."""

from leat_tui.service.bus import BusService


def save_open_bus(bus: BusService, title: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """It takes the title at once, and the names the next time it is opened. Returns those names."""
    session = bus.store
    checked = session.setup.target(str(session.target.as_setting()["bus"]), names).names
    session.setup.save_bus(title, session.target._replace(names=checked))
    session.title = title
    return checked
