"""What the two HTTP clients share."""

import re

import urllib3


def network_cause(error: urllib3.exceptions.HTTPError) -> str:
    """urllib3's reason, without its object addresses."""
    reason = getattr(error, "reason", None) or error
    if isinstance(reason, urllib3.exceptions.NameResolutionError):
        return "the host name can't be resolved"
    if isinstance(reason, urllib3.exceptions.NewConnectionError):
        return re.sub(r".*\[Errno -?\d+\] ", "", str(reason))
    if isinstance(reason, urllib3.exceptions.TimeoutError):
        return "timed out"
    if isinstance(reason, urllib3.exceptions.ProtocolError):
        return "the connection closed before the reply was whole"
    return re.sub(r"<[^>]*>:? ?", "", str(reason))
