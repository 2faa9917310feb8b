"""What the pager, the reader and the timeline share."""


class Scrolling:
    height: int

    def scroll(self, lines: int) -> None:
        raise NotImplementedError

    def step(self, direction: int) -> None:
        self.scroll(direction)

    def page(self, direction: int) -> None:
        """One line stays on screen, to keep the reader's place."""
        self.scroll(direction * max(1, self.height - 1))
