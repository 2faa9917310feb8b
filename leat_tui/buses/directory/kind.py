"""Recognising and making Agent Bus directories."""

from pathlib import Path

from leat_tui.buses.address import Address
from leat_tui.buses.directory.discovery import (
    create_directory,
    directories_under_root,
    find_directory,
    is_bus_directory,
)
from leat_tui.buses.directory.wire import DIRECTORY
from leat_tui.buses.kind import Kind, Lookup, require_empty
from leat_tui.buses.protocol import Attachments, Bus, BusContext
from leat_tui.settings.config import Config


class DirectoryKind(Kind):
    name, dialect = "agent-bus", DIRECTORY
    notes_of_bus = ("lane starts", "outdated cursors")

    def connect(self, context: BusContext) -> Bus:
        from leat_tui.buses.directory.bus import DirectoryBus

        return DirectoryBus(context)

    def address_of_folder(self, folder: Path, lookup: Lookup) -> Address | None:
        address = Address(self.name, str(folder))
        return address if is_bus_directory(folder) or lookup.note(address, "kind") == self.name else None

    def default_address(self, config: Config, use_global: bool) -> tuple[Address, str] | None:
        found = find_directory(config, use_global)
        return found and (Address(self.name, str(found[0].resolve())), found[1])

    def folders_found(self, config: Config) -> list[Path]:
        return directories_under_root(config)

    def create_folder(self, folder: Path, branch: str) -> bool:
        if not (existed := folder.is_dir() and is_bus_directory(folder)):
            require_empty(folder)
        create_directory(folder)
        return not existed

    def attachments(self) -> Attachments:
        from leat_tui.buses.directory import attachments

        return attachments
