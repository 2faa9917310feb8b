"""What went wrong with a git server, in its own words where it gave any."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from dulwich.errors import GitProtocolError, HangupException, NotGitRepository

from leat_tui.buses.address import without_login
from leat_tui.errors import NoAccess, Unreachable, cause

_LOGIN = re.compile(
    r"permission (to .* )?denied|authentication fail|host key verification|identification has changed"
    r"|read.only|not allowed|not authorized|access to repository not granted|SAML SSO|IP allow list"
    r"|account (is|has been) (suspended|blocked)",
    re.IGNORECASE,
)
_MISSING = re.compile(
    r"does not appear to be a git|not a git repository|(repository|project) not found|not exported"
    r"|service not enabled|access denied|no such repository|dubious ownership|command not found"
    r"|could not be found",
    re.IGNORECASE,
)
# A host's own trouble, which it reports as it would a refusal. Only at the start of a line, after any prefixes such
# as `remote:`, since a hook that declines a message may quote it.
_OUTAGE = re.compile(
    r"^((remote|gitlab|gitea|forgejo|error|fatal|Failed to authorize your Git request): +)*(5\d\d )?"
    r"(fatal error in commit_refs|internal server error|internal API (unreachable|error \(5\d\d\))"
    r"|service (temporarily )?unavailable|bad gateway|gateway time-?out)",
    re.IGNORECASE | re.MULTILINE,
)
_OUR_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


def server_words(chunks: Iterable[bytes]) -> str:
    lines = (line.strip() for line in re.split(r"[\r\n]", b"".join(chunks).decode("utf-8", "replace")))
    # dulwich reports its own progress through the same callback.
    return "\n".join(line for line in lines if line and not line.startswith("writing pack data"))[:4000]


def is_outage(words: str) -> bool:
    return bool(_OUTAGE.search(words))


def reason_for(error: Exception) -> str:
    if isinstance(error, HangupException):
        said = server_words(line + b"\n" for line in error.stderr_lines or ())
        return " ".join(said.splitlines()) or "the server closed the connection"
    return without_login(cause(error.__cause__ if isinstance(error.__cause__, OSError) else error))


@contextmanager
def explained(label: str) -> Iterator[None]:
    try:
        yield
    except NotGitRepository:
        raise NoAccess(f"there is no git repository at {label}") from None
    except (GitProtocolError, OSError) as error:
        root = error.__cause__ if isinstance(error.__cause__, OSError) else error
        if isinstance(root, OSError) and root.errno in _OUR_DISK:
            raise root from None
        words = reason_for(error)
        if is_outage(server_words(line + b"\n" for line in getattr(error, "stderr_lines", None) or ())):
            raise Unreachable(f"{label} is unavailable: {words}") from None
        if _LOGIN.search(words):
            raise NoAccess(f"{label} refused the login: {words}") from None
        if _MISSING.search(words):
            raise NoAccess(f"can't use {label}: {words}") from None
        raise Unreachable(f"can't reach {label}: {words}") from None
    except (AssertionError, ValueError, IndexError) as error:
        # dulwich's parsers raise these on a reply that stops halfway.
        raise Unreachable(f"the reply from {label} was cut short or is not git: {cause(error)}") from None
