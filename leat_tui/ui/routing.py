"""Routing key presses and pastes, strictly in the order in which they came.

Textual hands a key to the focused widget and acts on bindings later, as the key bubbles up. Typed fast
or over ssh, `i` and the words after it would then be taken as commands.
"""

import asyncio
import time
from contextlib import suppress

from leat_tui.errors import LeatError
from leat_tui.ui.dispatch import answer, perform
from leat_tui.ui.window import Window

_TYPE_AHEAD = 0.5


async def press(window: Window, key: str, text: str) -> None:
    """`text` is what the key would type. A paste has text and no key."""
    window.presence.touch()
    await window.composer.ready()
    window.remark = ""
    try:
        await _route(window, key, text)
    except LeatError as error:
        window.complain(str(error))
    window.update_screen()


async def _route(window: Window, key: str, text: str) -> None:
    keys = window.keys
    # A plain character is text wherever text is being typed.
    typing = window.mode in ("composer", "search") or window.dialog.is_open
    anywhere = None if text and typing else keys.action("anywhere", key)
    if anywhere:
        window.dialog.cancel()
        perform(window, anywhere)
    elif window.dialog.is_open:
        window.dialog.press(key, text)
    elif window.mode == "search":
        from leat_tui.ui.actions.finding import search_key

        search_key(window, key, text)
    elif window.mode == "composer":
        await _in_composer(window, key, text)
    elif not key:
        _paste_outside(window, text)
    elif action := keys.action("view", key):
        await _first_content(window)
        perform(window, action)
    elif key in "123456789" and window.page.is_queue:
        await _first_content(window)
        answer(window, int(key))


async def _first_content(window: Window) -> None:
    """A key typed straight after opening a view is meant for its content, if that comes quickly."""
    page = window.page
    if page.job.busy:
        with suppress(TimeoutError):
            await asyncio.wait_for(page.loaded.wait(), page.opened_at + _TYPE_AHEAD - time.monotonic())


async def _in_composer(window: Window, key: str, text: str) -> None:
    if text:
        window.type(text)
    elif action := window.keys.action("composer", key):
        perform(window, action)
    elif key == "ctrl+c" and not (await window.composer.ready()).selected_text:
        perform(window, "how_to_quit")
    elif key in ("pageup", "pagedown"):
        perform(window, "page_up" if key == "pageup" else "page_down")
    else:
        await (await window.composer.ready()).press(key)
        window.text_edited()


def _paste_outside(window: Window, text: str) -> None:
    from leat_tui.ui.actions.writing import compose

    compose(window, then=lambda: window.type(text))
