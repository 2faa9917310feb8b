"""What the clients of git hosts and of GitHub share."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import urllib3

from leat_tui.errors import Unreachable


@contextmanager
def one_attempt(timeout: float) -> Iterator[None]:
    """A failure that used up the time asks for a pause, so that no caller tries again and waits twice."""
    began = time.monotonic()
    try:
        yield
    except Unreachable as error:
        if type(error) is Unreachable and time.monotonic() - began >= timeout:
            error.retry_after = error.retry_after or timeout
        raise


def network_cause(error: urllib3.exceptions.HTTPError) -> str:
    """urllib3's reason, without its object addresses."""
    reason = getattr(error, "reason", None) or error
    if isinstance(reason, urllib3.exceptions.ProxyError):
        inner = reason.original_error
        return f"the proxy failed: {network_cause(inner) if isinstance(inner, urllib3.exceptions.HTTPError) else inner}"
    if isinstance(reason, urllib3.exceptions.NameResolutionError):
        return "the host name can't be resolved"
    if isinstance(reason, urllib3.exceptions.NewConnectionError):
        return re.sub(r".*(\[Errno -?\d+\]|new connection:) ", "", str(reason))
    if isinstance(reason, urllib3.exceptions.TimeoutError):
        return "timed out"
    if isinstance(reason, urllib3.exceptions.ProtocolError):
        return "the connection closed before the reply was whole"
    return re.sub(r"<[^>]*>:? ?", "", str(reason))
