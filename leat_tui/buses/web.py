"""What the clients of git hosts and of GitHub share."""

import email.utils
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import urllib3

from leat_tui.errors import Unreachable
from leat_tui.model import clock

_LONGEST_WAIT = 2 * clock.HOUR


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


def server_time(headers: Mapping[str, str]) -> float:
    """Waits are measured against the server's clock, since ours may be wrong."""
    with suppress(ValueError, OverflowError):
        return email.utils.parsedate_to_datetime(headers.get("Date", "")).timestamp()
    return clock.now()


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a reply asks us to wait, or 0."""
    asked = headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        if asked.isdecimal():
            return bounded_wait(int(asked))
        return bounded_wait(email.utils.parsedate_to_datetime(asked).timestamp() - server_time(headers))
    return 0


def bounded_wait(seconds: float) -> float:
    return min(max(seconds, 1), _LONGEST_WAIT)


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
