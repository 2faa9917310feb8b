"""The choices that are made on screen, and remembered: the theme, the density, the time zone."""

from collections.abc import Callable
from typing import Any

from leat_tui.settings.config import Config
from leat_tui.settings.remembered import Remembered


class Preferences:
    def __init__(
        self, config: Config, remembered: Remembered, remember: Callable[[str, Callable[[Any], object]], object]
    ) -> None:
        self._config, self._remembered, self._remember = config, remembered, remember

    def get(self, name: str) -> str:
        """A choice made on screen holds until that setting is changed in config.toml."""
        configured, chosen = getattr(self._config, name), self._remembered["look"].get(name)
        return str(chosen[0] if isinstance(chosen, list) and chosen[1:] == [configured] else configured)

    def choose(self, name: str, value: str) -> None:
        self._remember("look", lambda look: look.update({name: [value, getattr(self._config, name)]}))

    @property
    def utc(self) -> bool:
        return self.get("time") == "utc"

    @property
    def roomy(self) -> bool:
        return self.get("density") == "roomy"

    @property
    def do_not_disturb(self) -> bool:
        return bool(self._remembered["look"].get("do_not_disturb"))
