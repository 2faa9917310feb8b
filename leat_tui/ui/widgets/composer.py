"""Where messages are written."""

import re
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget

from leat_tui.errors import LeatError
from leat_tui.render.safe import safe, safe_line
from leat_tui.ui.content.field import Field
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.widgets.address import AddressLine

if TYPE_CHECKING:
    from leat_tui.ui.widgets.editor import Editor
    from leat_tui.ui.window import Window

# The text area slows down past this. `leat-tui send` takes a whole record's worth.
MAX_TYPED = 250_000
_SAVE_AFTER = 0.3


class Composer(Widget):
    def __init__(self, window: "Window") -> None:
        self.window, self.address = window, AddressLine(window)
        super().__init__(self.address)
        self.letter: Letter | None = None
        self.searching = Field()
        self.editor: Editor | None = None
        self._saving: Timer | None = None
        self._completions: list[str] = []

    async def ready(self) -> "Editor":
        if self.editor is None:
            from leat_tui.ui.widgets.editor import Editor

            self.editor = Editor(partial(self.window.act, "compose"))
            await self.mount(self.editor)
            self.show()
        return self.editor

    def hold(self, letter: Letter | None) -> None:
        """Put the last one away, and take up this one."""
        self.save()
        self.letter = letter
        self.show()

    def show(self) -> None:
        if self.editor and self.editor.is_mounted:
            self.editor.set_text(self.letter.text if self.letter else "")
            replies = self.window.hub.config.replies if self.letter else {}
            offered = self.window.panes.current.view.kind == "inbox" and self.window.mode == "view"
            listed = "  ".join(
                f"{number} {safe_line(label)}" for number, label in zip(range(1, 10), replies, strict=False)
            )
            self.editor.placeholder = Content(listed if offered else "")
        self.address.redraw()

    def type(self, text: str) -> None:
        assert self.editor
        if len(text) > 1 and len(text) + len(self.editor.text) > MAX_TYPED:
            raise LeatError(f"the composer holds up to {MAX_TYPED:,} characters: use `leat-tui send`, or attach a file")
        self.editor.type(safe(text.replace("\r\n", "\n").replace("\r", "\n")))
        self.edited()

    def edited(self) -> None:
        self._completions = []
        if self.letter and self.editor:
            self.letter.text = self.editor.text
            self._saving = self._saving or self.set_timer(_SAVE_AFTER, self.save)

    def save(self) -> None:
        if self._saving:
            self._saving.stop()
        self._saving, letter = None, self.letter
        if letter and (saved := letter.as_saved()) != letter.bus.drafts.get(letter.slot):
            session = letter.bus.session
            letter.bus.drafts.update({letter.slot: saved}) if saved else letter.bus.drafts.pop(letter.slot)
            self.window.hub.writer.submit(partial(session.state.save_draft, session.name, letter.slot, saved))

    def complete(self) -> None:
        """Tab again goes on to the next candidate."""
        assert self.editor and self.letter
        word = re.search(r"[@#]?[\w-]*$", self.editor.before_cursor)
        typed, survey = word[0] if word else "", self.letter.bus.survey
        found = self._completions
        if not found and typed:
            names = sorted(survey.authors, key=lambda name: -survey.authors[name].last_at)
            pool = [*sorted(key for key in survey.conversations if key[:1] == "#"), *names, *(f"@{n}" for n in names)]
            found = [safe_line(one) for one in pool if one.lower().startswith(typed.lower())]
        if found:
            self.editor.replace_before_cursor(len(typed), found[0])
            self.edited()
            self._completions = [*found[1:], found[0]]
            self.window.tell("  ".join(found[:8]) if len(found) > 1 else "")

    def send(self, letter: Letter, *, typed: bool = True) -> None:
        """Raises, keeping the draft, if the bus could never take it. `typed` is false for a saved reply."""
        letter.drafts()
        bus, session, hub = letter.bus, letter.bus.session, self.window.hub
        sending, answers = replace(letter, parent=letter.answering), letter.answers()
        if typed:
            # Saved first, so that a crash before it is queued leaves it as a draft.
            self.save()
            bus.drafts.pop(letter.slot, None)
            letter.text, letter.attachment, letter.priority, letter.parent = "", "", "normal", None
        hub.clear_from_inbox(bus, answers)

        def queue() -> None:
            typed_in = (session.name, sending.slot) if typed else None
            for number in session.queue(sending.drafts(really=True), answers, typed_in)[1:]:
                session.outbox.set_answers(number, 0)

        def failed(words: str) -> None:
            self.window.complain(f"Not sent, and kept as a draft: {words}")
            if self.letter and self.letter.slot == sending.slot and self.letter.text:
                sending.text += "\n" + self.letter.text
            self.hold(sending)
            self.save()
            hub.changed(bus)

        hub.write(session, queue, failed=failed)
        if sending.parent and self.window.panes.current.view.kind == "inbox":
            hub.dealt_with(bus, sending.parent)
        self.show()
