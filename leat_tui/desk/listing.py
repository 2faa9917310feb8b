"""Conversations and lanes, sorted into the sidebar's sections."""

from collections.abc import Iterable
from dataclasses import dataclass

from leat_tui.model.names import conversation_title, dm_key, members, nick

CHANNELS, MY_DMS, BETWEEN, LANES = SECTIONS = ("CHANNELS", "MY DMS", "BETWEEN AGENTS", "LANES")


@dataclass(slots=True)
class Tally:
    """One conversation, or one author's lanes."""

    subject: str
    section: str
    # Its title without process ids, which the restarts of an agent share.
    family: str
    last_at: float = 0
    unread: int = 0
    # How many of the unread are DMs to me or mention me.
    mine: int = 0

    @property
    def kind(self) -> str:
        return "lane" if self.section == LANES else "conversation"

    def title(self, names: tuple[str, ...]) -> str:
        return self.subject if self.section == LANES else conversation_title(self.subject, names)


def conversation_tally(conversation: str, names: tuple[str, ...], last_at: float = 0) -> Tally:
    if not (ends := members(conversation)):
        return Tally(conversation, CHANNELS, conversation, last_at)
    family = conversation_title(dm_key(*(name if name in names else nick(name) for name in ends)), names)
    return Tally(conversation, BETWEEN if set(ends).isdisjoint(names) else MY_DMS, family, last_at)


def lane_tally(author: str, last_at: float = 0) -> Tally:
    return Tally(author, LANES, nick(author), last_at)


def by_section(tallies: Iterable[Tally]) -> dict[str, dict[str, list[Tally]]]:
    """Each section's families, and each family's members, most recent first."""
    sections: dict[str, dict[str, list[Tally]]] = {section: {} for section in SECTIONS}
    for tally in sorted(tallies, key=lambda tally: -tally.last_at):
        sections[tally.section].setdefault(tally.family, []).append(tally)
    return sections
