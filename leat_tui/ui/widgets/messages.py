"""What any widget can say to the window. A message that only one widget posts is in that widget's class."""

from dataclasses import dataclass

from textual.message import Message


class Changed(Message):
    """The widget has changed something that others may show."""


class Clicked(Message):
    """A click anywhere but in the dialog. If that is open, the click closes it and does nothing else."""


@dataclass
class ActionRequested(Message):
    action: str


@dataclass
class CopyRequested(Message):
    text: str


@dataclass
class DrawingFailed(Message):
    words: str
