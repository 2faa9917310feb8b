"""Filling a new local bus with a history, for the demo."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from leat_tui.buses.leat import objects
from leat_tui.buses.leat.local import LocalSource
from leat_tui.buses.protocol import BusContext
from leat_tui.model.draft import Draft, Outgoing


def seed(context: BusContext, drafts: Sequence[Draft], topics: Mapping[str, str]) -> None:
    """A commit for each author, made directly: a push for each message would take a minute."""
    source = LocalSource(Path(context.address.location), context)
    with source.opened():
        tip = None
        files = {f"channels/{chan}/.topic": topic.encode() for chan, topic in topics.items()}
        for sender in dict.fromkeys(draft.sender for draft in drafts):
            theirs = [draft for draft in drafts if draft.sender == sender]
            lanes = objects.by_lane([Outgoing(number, draft) for number, draft in enumerate(theirs)])
            files |= {path: objects.addition(b"", posts).lines for path, posts in lanes.items()}
            made = objects.make_commit(source.read, tip, objects.new_blobs(files, "sha1"), theirs[-1:], "sha1")
            source.store(made)
            files, tip = {}, made[-1].sha
        source.move_branch("main", None, tip or "")
