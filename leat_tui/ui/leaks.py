"""What Textual keeps of widgets that are gone."""

from textual._styles_cache import StylesCache
from textual.widget import Widget


def drop_what_is_gone(window: Widget) -> None:
    """Call before adding a toast, which is the widget that comes and goes all day."""
    for holder in window.query("ToastHolder"):
        if holder.is_mounted and not holder.children:
            holder.remove()
    # This cache is keyed by its instance, and so keeps the drawn lines of the last 1,024 widgets.
    StylesCache.get_inner_outer.cache_clear()
