"""The message that is being written: where it is aimed, keeping it as a draft, and sending it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from leat_tui.ui.content.letter import Letter, letter_in, reply_to
from leat_tui.ui.hub import Hub, OpenBus
from leat_tui.ui.views.page import Aim, Page


class Drafting:
    def __init__(self, hub: Hub, complain: Callable[[str], object]) -> None:
        self._hub, self._complain = hub, complain
        self.letter: Letter | None = None
        self._aimed_for: object = None

    def hold(self, letter: Letter | None) -> None:
        """Put the last one away, and take up this one."""
        self.save()
        self.letter = letter

    def follow(self, page: Page) -> None:
        """Aim where the page says, unless that is as it was last time."""
        aim = page.aim()
        wanted = (page, aim and (aim._replace(parent=None), aim.parent and aim.parent.fingerprint))
        if wanted != self._aimed_for:
            self._aimed_for = wanted
            self.save()
            self.letter = aim and self._letter_for(aim)

    def forget_aim(self) -> None:
        self._aimed_for = None

    def _letter_for(self, aim: Aim) -> Letter | None:
        if not (bus := self._hub.buses.get(aim.bus)):
            return None
        if aim.parent:
            return reply_to(bus, aim.parent, adopt=False)
        if aim.conversation:
            return letter_in(bus, aim.conversation)
        return None if aim.agent in bus.session.names else Letter(bus, bus.session.name, (aim.agent,)).resumed()

    def take_other_windows_drafts(self, bus: OpenBus) -> None:
        """Ours may even have been sent from there, so it is dropped unsaved."""
        if not self._hub.writer.busy and (drafts := bus.session.state.drafts(bus.session.name)) != bus.drafts:
            bus.drafts = drafts
            if self.letter and self.letter.bus is bus:
                self.letter = self._aimed_for = None

    def save(self) -> None:
        letter = self.letter
        if letter and (saved := letter.as_saved()) != letter.bus.drafts.get(letter.slot):
            session = letter.bus.session
            letter.bus.drafts.update({letter.slot: saved}) if saved else letter.bus.drafts.pop(letter.slot)
            self._hub.writer.submit(partial(session.state.save_draft, session.name, letter.slot, saved))

    def send(self, letter: Letter, *, typed: bool = True, from_inbox: bool = False) -> None:
        """Raises, keeping the draft, if the bus could never take it. `typed` is false for a saved reply."""
        letter.drafts()
        bus, session, hub = letter.bus, letter.bus.session, self._hub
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
            self._complain(f"Not sent, and kept as a draft: {words}")
            if self.letter and self.letter.slot == sending.slot and self.letter.text:
                sending.text += "\n" + self.letter.text
            self.hold(sending)
            self.save()
            hub.changed(bus)

        hub.write(session, queue, failed=failed)
        if sending.parent and from_inbox:
            hub.dealt_with(bus, sending.parent)
