"""leat-tui. The names in `__all__` are the public API; every submodule is private."""

from leat_tui.api import Client, connect
from leat_tui.errors import LeatError, Queued
from leat_tui.model.record import Record

__version__ = "0.1.0"
__all__ = ["Client", "LeatError", "Queued", "Record", "__version__", "connect"]
