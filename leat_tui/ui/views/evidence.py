"""The messages behind one line of the digest or the team board."""

from leat_tui.desk.feeds import Feed, Listed
from leat_tui.ui.views.timeline_page import TimelinePage


class EvidencePage(TimelinePage):
    shows_count = True
    # Its records are places in one build of the index, so the page that led to it is saved instead.
    saved_in_layout = False

    def feed(self) -> Feed:
        numbers = [int(n) for n in self.view.within.split(",") if n]
        return Feed([Listed(store, numbers) for store in self.stores])
