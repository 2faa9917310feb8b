"""Changing the message that is being written."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from textual.app import SuspendNotSupported

from leat_tui.errors import LeatError
from leat_tui.model.record import PRIORITIES
from leat_tui.render.safe import safe, safe_line
from leat_tui.ui.actions.choosing import prompt
from leat_tui.ui.actions.writing import letter_held, pick_recipient
from leat_tui.ui.content.letter import Letter
from leat_tui.ui.widgets.composer import MAX_TYPED
from leat_tui.ui.window import Window


def newline(window: Window) -> None:
    if window.mode == "composer":
        window.type("\n")


def complete(window: Window) -> None:
    if window.mode != "composer":
        return
    survey = letter_held(window).bus.survey
    names = sorted(survey.authors, key=lambda name: -survey.authors[name].last_at)
    words = [*sorted(key for key in survey.conversations if key[:1] == "#"), *names, *(f"@{name}" for name in names)]
    found = window.composer.complete([safe_line(word) for word in words])
    window.text_edited()
    if len(found) > 1:
        window.tell("  ".join(found[:8]))


def leave(window: Window) -> None:
    window.set_mode("view")


def recipient(window: Window) -> None:
    old = window.drafting.letter

    def move(letter: Letter) -> None:
        if old and (old.bus, old.conversation) != (letter.bus, letter.conversation):
            letter = old.moved_to(letter)
        window.write(letter)

    pick_recipient(window, "Write to", move)


def unlink(window: Window) -> None:
    letter_held(window).parent = None


def tag(window: Window) -> None:
    letter = letter_held(window)

    def chosen(text: str) -> None:
        letter.tag = text
        window.write(letter)

    prompt(window, "Tag", chosen, "empty for none", letter.tag)


def priority(window: Window) -> None:
    letter = letter_held(window)
    letter.bus.session.dialect.require("priority")
    letter.priority = PRIORITIES[(PRIORITIES.index(letter.priority) + 1) % len(PRIORITIES)]


def switch_name(window: Window) -> None:
    letter = letter_held(window)
    names = letter.bus.session.names
    if len(names) == 1:
        raise LeatError("you have one name here: start with --as operator,envoy for more")
    following = names[(names.index(letter.sender) + 1) % len(names)]
    if letter.chan or len(letter.to) > 1:
        letter.sender = following
    else:
        letter = letter.moved_to(Letter(letter.bus, following, letter.to), sender=following)
    window.write(letter)


def attach(window: Window) -> None:
    letter = letter_held(window)
    letter.bus.session.dialect.require("attachments")

    def chosen(text: str) -> None:
        path = Path(os.path.expanduser(text.strip("'\""))).absolute()
        if text and not path.is_file():
            raise LeatError(f"there is no file at {path}")
        letter.attachment = str(path) if text else ""
        window.write(letter)

    prompt(window, "Attach a file", chosen, "its path; empty for none", letter.attachment)


def editor(window: Window) -> None:
    letter = letter_held(window)
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    window.drafting.save()
    with tempfile.TemporaryDirectory(prefix="leat-tui-") as folder:
        path = Path(folder, "message.md")
        path.write_text(letter.text, "utf-8")
        try:
            with window.app.suspend():
                status = subprocess.call(f"{command} {shlex.quote(str(path))}", shell=True)
        except SuspendNotSupported:
            raise LeatError("this terminal can't be handed to an editor") from None
        if status:
            raise LeatError(f"{command} ended with status {status}, so the draft is as it was")
        text = safe(path.read_text("utf-8-sig", "replace")).rstrip("\n")
        if len(text) > MAX_TYPED:
            handle, kept = tempfile.mkstemp(prefix="leat-tui-message-")
            os.close(handle)
            path.replace(kept)
            raise LeatError(f"that is over the composer's {MAX_TYPED:,} characters. It is kept in {kept}")
    letter.text = text
    window.write(letter)
    window.drafting.save()
