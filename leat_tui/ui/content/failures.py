"""What is shown in place of something that could not be drawn."""

import sys

from leat_tui.render.lines import Line
from leat_tui.system import log


def unshowable(what: str) -> Line:
    """Call while handling the exception, so that the log gets its traceback."""
    if error := sys.exception():
        log.failure(f"drawing {what}", error)
    return [(f"✗ {what} could not be drawn. The log has the details.", "error")]
