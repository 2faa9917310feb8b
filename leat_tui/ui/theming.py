"""Choosing a theme, and giving it to Textual for the few stock widgets that we use."""

import os
from typing import Any

from textual.app import App
from textual.theme import BUILTIN_THEMES
from textual.theme import Theme as TextualTheme

from leat_tui.errors import LeatError
from leat_tui.service.preferences import Preferences
from leat_tui.settings.home import Home
from leat_tui.settings.themes import Theme, builtin_dark, load_theme


def chosen_theme(home: Home, preferences: Preferences, problems: list[str]) -> Theme:
    try:
        return load_theme(home, "terminal" if "NO_COLOR" in os.environ else preferences.get("theme"))
    except LeatError as error:
        problems.append(str(error))
        return builtin_dark(home)


def use_theme(app: App[Any], theme: Theme) -> None:
    app.register_theme(converted := textual_theme(theme))
    app.theme = converted.name


def textual_theme(theme: Theme) -> TextualTheme:
    colours = {name: value if value.startswith("#") else f"ansi_{value}" for name, value in theme.colours.items()}
    ansi = any(not value.startswith("#") for value in [*theme.colours.values(), *theme.authors])
    return TextualTheme(
        name=f"leat-{theme.name}",
        primary=colours["accent"],
        secondary=colours["accent"],
        accent=colours["accent"],
        warning=colours["warning"],
        error=colours["error"],
        success=colours["success"],
        foreground=colours["text"],
        background=colours["background"],
        surface=colours["surface"],
        panel=colours["surface"],
        boost="ansi_default" if ansi else None,
        dark=theme.dark,
        ansi=ansi,
        variables={**BUILTIN_THEMES["ansi-dark"].variables, "input-cursor-text-style": "reverse"} if ansi else {},
    )
