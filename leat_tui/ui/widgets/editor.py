"""The composer's text area. It is imported after the first paint, which it would delay."""

from collections.abc import Callable

from textual.widgets import TextArea


class Editor(TextArea):
    def __init__(self, clicked: Callable[[], None]) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False  # Blinking is half of an idle window's CPU.
        self._clicked = clicked

    def type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.load_text(text)
            self.move_cursor(self.document.end)

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document[row][:column]

    def replace_before_cursor(self, length: int, text: str) -> None:
        row, column = self.cursor_location
        self.replace(text, (row, column - length), (row, column), maintain_selection_offset=False)

    async def press(self, key: str) -> None:
        """Run an editing key now. Left to bubble, it would be overtaken by the keys typed after it."""
        found = self.screen.active_bindings.get(key)
        if found and found.node is self:
            await self.app.run_action(found.binding.action, self)

    def on_mouse_down(self) -> None:
        self._clicked()
