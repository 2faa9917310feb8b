"""Each screen, reached by real keys, against its text in snapshots/. LEAT_TUI_SNAPSHOTS=update rewrites them."""

import os
import re
from pathlib import Path

import pytest

from leat_tui.demo.team import make_demo
from leat_tui.model import clock
from leat_tui.sync.locate import Setup
from tests.support.screen import LARGE, SMALL, showing

# One tour, each stop going on from the last.
TOUR = {
    "all-traffic": [],
    "digest": ["D"],
    "inbox": ["I"],
    "board": ["B"],
    "graph": ["C"],
    "state": ["V"],
    "slot": ["j", "enter"],
    "problems": ["!"],
    "outbox": ["O"],
    "switcher": ["a", "ctrl+k", *"op"],
    "conversation": ["ctrl+u", *"#ops", "enter"],
    "composer": ["r", *"Go ahead", "ctrl+j", *"but snapshot first"],
    "inspector": ["escape", "v"],
    "reader": ["escape", "w"],
    "menu": ["escape", "."],
    "history": ["escape", "H"],
    "audit": ["A"],
    "search": ["a", "/", *"legacy"],
    "help": ["escape", "?"],
    "palette": ["escape", "ctrl+p", *"mark"],
    "themes": ["escape", "T"],
    "broadcast": ["escape", "W"],
    "thread": ["escape", "k", "k", "k", "t"],
}
_RANDOM = re.compile(r"(?<=rec-)[0-9a-f]{12}|(?<=msg-)[0-9a-f]{8}|\b[0-9a-f]{8}(?= )(?: [-0-9]{10} [:0-9]{8}Z)?")


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "140x40"])
async def test_every_screen(size, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: 1_782_895_500.0)
    session = make_demo(Setup(), tmp_path, exchanges=80)
    pictures = []
    async with showing(session.setup, [session.target], size) as screen:
        for name, keys in TOUR.items():
            await screen.press(*keys)
            # A draft is marked in the sidebar once it is saved, a moment after the last key.
            await screen.until(lambda: not screen.window._saving)
            await screen.settle()
            await screen.until(lambda: not re.search(r"│ …  ", screen.text))
            text = _RANDOM.sub(lambda found: "x" * len(found[0]), screen.text)
            pictures.append(f"## {name}\n{text}\n")
    path = Path(__file__).with_name("snapshots") / f"{size[0]}x{size[1]}.txt"
    if os.environ.get("LEAT_TUI_SNAPSHOTS") == "update":
        path.write_text("".join(pictures), "utf-8")
    assert "".join(pictures) == path.read_text("utf-8")
