"""Where messages are written. The line above the text always says who is writing to whom."""

import re
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget

from leat_tui.desk.replies import reports_to_lead
from leat_tui.errors import LeatError
from leat_tui.render.lines import Line, spread, width_of
from leat_tui.render.palette import author_style
from leat_tui.render.safe import gist, safe, safe_line
from leat_tui.ui.content.field import Field
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.widgets.drawn import Drawn

if TYPE_CHECKING:
    from leat_tui.ui.widgets.editor import Editor
    from leat_tui.ui.window import Window

# The text area slows down past this. `leat-tui send` takes a whole record's worth.
MAX_TYPED = 250_000
_SAVE_AFTER = 0.3


class Address(Drawn):
    def draw(self) -> list[Line]:
        window, composer = self.window, self.window.composer
        width, letter, keys = max(20, self.size.width), composer.letter, window.keys
        edge = "accent" if window.mode in ("composer", "search") else "muted"
        if window.mode == "search":
            hints = "Tab widens or narrows · Enter browses · Esc cancels" if width > 70 else "Tab widens"
            return [
                spread(
                    [("─ / ", edge), *composer.searching.line(width - len(hints) - 7)], [(f" {hints} ", "muted")], width
                )
            ]
        left = self._route(letter) if letter else self._nobody()
        if window.mode == "composer":
            hints = keys.hints(send="sends", newline="new line", leave="leaves")
        elif window.panes.current.view.kind == "inbox" and letter:
            hints = keys.hints(reply="reply", done="done", snooze="snooze", undo="undo")
        else:
            hints = keys.hints(compose="write", reply="reply", search="search")
        left = [("─ ", edge), *left, (" ", "text")]
        spare = width - width_of(left) - len(hints) - 3
        right = (
            [("─" * spare, edge), (f" {hints} ", "muted"), ("─", edge)]
            if spare >= 0
            else [("─" * (width - width_of(left)), edge)]
        )
        lines = [[*left, *right]]
        if letter and letter.parent and window.panes.current.view.kind != "inbox":
            record = letter.parent.record
            quote = [(safe_line(record.sender, 40), author_style(record.sender)), (f" {gist(record.text)}", "muted")]
            lines.append([("  ↳ replying to ", "muted"), *quote])
        if len(lines) != len(self.lines):
            self.styles.height = len(lines)
        return lines

    def _nobody(self) -> Line:
        bus = self.window.current_bus
        return [(bus.session.name, author_style(bus.session.name)), (" → no one yet", "muted")] if bus else []

    def _route(self, letter: Letter) -> Line:
        session = letter.bus.session
        to = (
            f"#{letter.chan}"
            if letter.chan
            else ", ".join(letter.to)
            if len(letter.to) < 4
            else f"{len(letter.to)} agents"
        )
        line = [(letter.sender, author_style(letter.sender)), (" → ", "muted"), (safe_line(to, 200), "text+bold")]
        if len(self.window.hub.buses) > 1:
            line.append((f" on {safe_line(session.title)}", "accent"))
        if letter.parent and reports_to_lead(session, letter.sender, letter.parent.record):
            line.append((f" + report to {session.config.lead}", "accent"))
        if tag := letter.tag or (letter.parent.record.tag if letter.parent else ""):
            line.append((f" [{safe_line(tag, 30)}]", "muted"))
        if letter.priority != "normal":
            line.append((f" {letter.priority}", "error+bold"))
        if letter.attachment:
            line.append((f" + {safe_line(letter.attachment.rpartition('/')[2], 30)}", "code"))
        if any(clash.name == letter.sender for clash in letter.bus.survey.clashes) and not letter.bus.keeps_name:
            line.append((" (an agent's name?)", "warning"))
        return line

    def on_click(self) -> None:
        if self.window.clicked_outside_dialog():
            self.window.act("compose")


class Composer(Widget):
    def __init__(self, window: "Window") -> None:
        self.window, self.address = window, Address(window)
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
        if letter and (saved := letter.as_saved()) != letter.bus.drafts.get(letter.conversation):
            session = letter.bus.session
            letter.bus.drafts.update({letter.conversation: saved}) if saved else letter.bus.drafts.pop(
                letter.conversation
            )
            self.window.hub.writer.submit(partial(session.state.save_draft, session.name, letter.conversation, saved))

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
        sending, answers = replace(letter), letter.answers()
        if typed:
            # Saved first, so that a crash before it is queued leaves it as a draft.
            self.save()
            bus.drafts.pop(letter.conversation, None)
            letter.text, letter.attachment, letter.priority, letter.parent = "", "", "normal", None
        hub.clear_from_inbox(bus, answers)

        def queue() -> None:
            typed_in = (session.name, sending.conversation) if typed else None
            for number in session.queue(sending.drafts(really=True), answers, typed_in)[1:]:
                session.outbox.set_answers(number, 0)

        def failed(words: str) -> None:
            self.window.complain(f"Not sent, and kept as a draft: {words}")
            if self.letter and self.letter.conversation == sending.conversation and self.letter.text:
                sending.text += "\n" + self.letter.text
            self.hold(sending)
            self.save()
            hub.changed(bus)

        hub.write(session, queue, failed=failed)
        self.show()
