"""How the panes share the space: a tree of splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

SMALLEST = (30, 5)


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


@dataclass
class Split:
    beside: bool
    share: float
    first: "Split | int"
    second: "Split | int"

    def halves(self, box: Box) -> tuple[Box, Box]:
        if self.beside:
            cut = round(box.width * self.share)
            return box._replace(width=cut), box._replace(x=box.x + cut, width=box.width - cut)
        cut = round(box.height * self.share)
        return box._replace(height=cut), box._replace(y=box.y + cut, height=box.height - cut)


Node = Split | int


def panes_of(node: Node) -> list[int]:
    return [node] if isinstance(node, int) else panes_of(node.first) + panes_of(node.second)


def boxes(node: Node, box: Box) -> Iterator[tuple[Node, Box]]:
    """Every split and pane, outermost first."""
    yield node, box
    if isinstance(node, Split):
        for half, child in zip(node.halves(box), (node.first, node.second), strict=True):
            yield from boxes(child, half)


def pane_boxes(node: Node, box: Box) -> dict[int, Box]:
    return {pane: place for pane, place in boxes(node, box) if isinstance(pane, int)}


def fits(node: Node, box: Box) -> bool:
    return all(one.width >= SMALLEST[0] and one.height >= SMALLEST[1] for one in pane_boxes(node, box).values())


def replaced(node: Node, pane: int, by: Node | None) -> Node:
    """With `pane` swapped for `by`, or taken out. The last pane stays."""
    if isinstance(node, int):
        return by if node == pane and by is not None else node
    if by is None and pane in (node.first, node.second):
        return node.second if node.first == pane else node.first
    return Split(node.beside, node.share, replaced(node.first, pane, by), replaced(node.second, pane, by))


def set_share(root: Node, box: Box, split: Split, share: float) -> None:
    """Unless that would squeeze a pane out of sight."""
    before, split.share = split.share, min(0.9, max(0.1, share))
    if not fits(root, box):
        split.share = before


def to_setting(node: Node) -> Any:
    if isinstance(node, int):
        return node
    return {
        "beside": node.beside,
        "share": node.share,
        "first": to_setting(node.first),
        "second": to_setting(node.second),
    }


def from_setting(value: Any) -> Node:
    if isinstance(value, int):
        return value
    share = min(0.9, max(0.1, float(value["share"])))
    return Split(bool(value["beside"]), share, from_setting(value["first"]), from_setting(value["second"]))
