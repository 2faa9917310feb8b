"""Whether keys that arrived together are run as keys, or taken for a paste.

Over a slow link, quick typing and key repeat arrive together too. Nothing tells those from a short paste, so
they are run only if that could do no harm.
"""

from collections.abc import Sequence

from leat_tui.settings.keymap import Action
from leat_tui.ui.content.pager import Pager
from leat_tui.ui.pasting import AS_TEXT, Press
from leat_tui.ui.window import Window

_MOST_TYPED = 200
_MOST_DIFFERENT = 3
_EDITING = ("backspace", "delete", "left", "right", "up", "down", "home", "end", "pageup", "pagedown", "tab")
_DIALOG_MOVES = (*_EDITING[2:], "j", "k", "g", "G", "space")
_PAGER_MOVES = (*_DIALOG_MOVES, "h", "l", "n", "N")
_LOOKING = ("inbox", "fold", "earlier_peak", "later_peak")
# These change something, but a key that is held down means them, and they can be taken back.
_REPEATABLE = ("done", "undo")


def begins_with_command(window: Window, first: Press) -> bool:
    """No text begins with a key such as Ctrl+K or an arrow."""
    is_bound = any(window.keys.action(scope, first.key) for scope in ("anywhere", "view"))
    return is_bound and not first.text and first.key not in AS_TEXT


def is_typing(window: Window, presses: Sequence[Press]) -> bool:
    if len(presses) > _MOST_TYPED:
        return False
    if window.dialog.is_open:
        return _in_dialog(window, presses)
    if window.mode == "composer":
        return True  # There, an Enter with text straight after it is already a line break.
    return _only_edit(presses) if window.mode == "search" else _in_view(window, presses)


def _only_edit(presses: Sequence[Press]) -> bool:
    return all(text or key in _EDITING for key, text in presses)


def _in_dialog(window: Window, presses: Sequence[Press]) -> bool:
    question = window.dialog.question
    assert question
    pager = question.reader if isinstance(question.reader, Pager) else None
    if question.typed or (pager and (pager.is_searching or presses[0].key == "/")):
        return _only_edit(presses)
    return all(key in (_PAGER_MOVES if pager else _DIALOG_MOVES) for key, _ in presses)


def _in_view(window: Window, presses: Sequence[Press]) -> bool:
    if (different := len(set(presses))) > _MOST_DIFFERENT:
        return False
    for after, (key, _) in enumerate(presses, 1):
        name = window.keys.action("view", key)
        # On a refused message, the reply key sends it again.
        if name in ("compose", "search") or (name == "reply" and not window.page.unsent_here()):
            return _only_edit(presses[after:])
        if not (name and (_only_looks(window.keys.actions[name]) or (different == 1 and name in _REPEATABLE))):
            return False
    return True


def _only_looks(action: Action) -> bool:
    is_move = action.group in ("Moving", "Panes") and action.id != "close_pane"
    return is_move or action.id in _LOOKING or action.function.startswith("places.open_view")
