"""What any widget can say to the window. A message that only one widget posts is in that widget's class."""

from textual.message import Message


class Changed(Message):
    """The widget has changed something that others may show."""


class Clicked(Message):
    """A click anywhere but in the dialog. If that is open, the click closes it and does nothing else."""


class ActionRequested(Message):
    def __init__(self, action: str) -> None:
        super().__init__()
        self.action = action


class CopyRequested(Message):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


class DrawingFailed(Message):
    def __init__(self, words: str) -> None:
        super().__init__()
        self.words = words
