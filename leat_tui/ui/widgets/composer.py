"""Where messages are typed: the address line, and the text area below it."""

from typing import TYPE_CHECKING

from leat_tui.errors import LeatError
from leat_tui.render.palette import Palette
from leat_tui.render.safe import safe
from leat_tui.ui.keys import Keys
from leat_tui.ui.widgets.address import AddressLine
from leat_tui.ui.widgets.drawn import Holder

if TYPE_CHECKING:
    from leat_tui.ui.widgets.editor import Editor

# The text area slows down past this. `leat-tui send` takes a whole record's worth.
MAX_TYPED = 250_000


class Composer(Holder):
    def __init__(self, palette: Palette, keys: Keys) -> None:
        self.address = AddressLine(palette, keys)
        super().__init__(self.address)
        self.editor: Editor | None = None
        # The candidates that Tab is going through, and the text as it left it.
        self._completions: list[str] = []
        self._completed = ""

    async def ready(self) -> "Editor":
        if self.editor is None:
            from leat_tui.ui.widgets.editor import Editor

            self.editor = Editor()
            await self.mount(self.editor)
        return self.editor

    def show(self, text: str) -> None:
        if self.editor and self.editor.is_mounted:
            self.editor.set_text(text)

    def type(self, text: str) -> None:
        assert self.editor
        if len(text) > 1 and len(text) + len(self.editor.text) > MAX_TYPED:
            raise LeatError(f"the composer holds up to {MAX_TYPED:,} characters: use `leat-tui send`, or attach a file")
        self.editor.type(safe(text.replace("\r\n", "\n").replace("\r", "\n")))

    def complete(self, words: list[str]) -> list[str]:
        """Finish the word at the cursor with one of `words`, and return the candidates. Again takes the next."""
        assert self.editor
        typed = self.editor.word_before_cursor
        found = self._completions if self._completed == self.editor.before_cursor else []
        if not found and typed:
            found = [word for word in words if word.lower().startswith(typed.lower())]
        if found:
            self.editor.replace_before_cursor(len(typed), found[0])
            self._completions, self._completed = [*found[1:], found[0]], self.editor.before_cursor
        return found
