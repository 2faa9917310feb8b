"""leat-tui. The names in `__all__` are the public API; every submodule is private."""

__version__ = "0.1.0"
__all__ = ["Client", "LeatError", "Queued", "Record", "__version__", "connect"]

# Not imported from `typing`, and nothing else is imported until it is used: an agent's hook pays for each import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from leat_tui.api import Client, connect
    from leat_tui.errors import LeatError, Queued
    from leat_tui.model.record import Record
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'leat_tui' has no attribute {name!r}")
        from leat_tui import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
