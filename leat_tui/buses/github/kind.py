"""Recognising a GitHub bus, and making its issue."""

from typing import Any

from leat_tui.buses.address import Address
from leat_tui.buses.github.wire import GITHUB
from leat_tui.buses.kind import Kind, Lookup
from leat_tui.buses.protocol import Bus, BusContext, Notes


class GitHubKind(Kind):
    name, dialect = "github", GITHUB

    def connect(self, context: BusContext) -> Bus:
        from leat_tui.buses.github.bus import GitHubBus

        return GitHubBus(context)

    def address_of_name(self, lookup: Lookup) -> Address | None:
        if lookup.text.startswith(("github:", "http")):
            from leat_tui.buses.github.discovery import find_phrase, github_address, names_github

            if names_github(lookup.text):
                find_phrase()
                return lookup.placed(github_address(lookup.text, lookup.use_global, lookup.notices), "issue", False)
        return None

    def create_on_server(self, bus: Bus) -> None:
        from leat_tui.buses.github.bus import GitHubBus

        assert isinstance(bus, GitHubBus)
        bus.check_writable(create=True)

    def sent_fields(self, address: Address, notes: Notes, seq: int | None) -> dict[str, Any]:
        return {"id": seq, "issue": int(address.part or notes.get("issue"))}
