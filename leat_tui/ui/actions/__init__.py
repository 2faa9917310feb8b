"""What keys and the palette do. Each action in the keymap is a function of the same name here."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from leat_tui.errors import LeatError
from leat_tui.ui.actions import buses, composing, desk, finding, messages, moving, places, settings, unsent, writing

if TYPE_CHECKING:
    from leat_tui.ui.window import Window

_MODULES = (moving, places, messages, writing, composing, unsent, finding, desk, settings, buses)
_WITHOUT_A_BUS = ("quit", "help", "palette", "buses", "theme", "cancel")


def function_for(action: str) -> Callable[["Window"], object]:
    found: list[Callable[[Window], object]] = [vars(module)[action] for module in _MODULES if action in vars(module)]
    return next(one for one in found if callable(one) and one.__module__.startswith(__name__))


def perform(window: "Window", action: str) -> None:
    needs = window.keys.actions[action].needs
    if not window.hub.buses and action not in _WITHOUT_A_BUS:
        action = "buses"
    elif not window.hub.can(needs):
        raise LeatError(f"{window.hub.sessions[0].dialect.title} has no {needs}")
    function_for(action)(window)
