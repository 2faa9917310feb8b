"""What is shown in place of something that could not be drawn."""

import logging

from leat_tui.render.lines import Line


def unshowable(what: str) -> Line:
    """Call while handling the exception, so that the log gets its traceback."""
    logging.getLogger(__name__).exception("%s could not be drawn", what)
    return [(f"✗ {what} could not be drawn. The log has the details.", "error")]
