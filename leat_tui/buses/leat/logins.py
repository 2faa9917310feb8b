"""Finding the login for a git URL: in the URL, in `~/.netrc`, then from git's credential helper."""

import netrc
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from leat_tui.buses.address import without_login
from leat_tui.buses.leat.gitsettings import GitSettings
from leat_tui.buses.proxies import basic
from leat_tui.errors import Unreachable

Login = tuple[bytes, bytes]


class Logins:
    def __init__(self, url: str, settings: GitSettings) -> None:
        parts = urlsplit(url)
        self._url, self._host, self._settings = without_login(url), parts.hostname or "", settings
        self._user = unquote_to_bytes(parts.username or "")
        self._current = (self._user, unquote_to_bytes(parts.password or "")) if self._user else None
        self._refused: set[Login] = set()
        # What the helper answered, until the helper has been told whether it worked.
        self._unproven = b""

    @property
    def header(self) -> dict[str, str]:
        return {"Authorization": basic(*self._current)} if self._current else {}

    def try_another(self) -> bool:
        """Call when the server has refused the current login, or asked for one. False if there is no other."""
        if self._current:
            self._refused.add(self._current)
        if self._unproven:
            return self._give_up()
        if (login := self._from_netrc()) and login not in self._refused:
            self._current = login
            return True
        if not (login := self._from_helper()) or login in self._refused:
            return self._give_up()
        self._current = login
        return True

    def worked(self) -> None:
        self._conclude("approve")

    def _give_up(self) -> bool:
        self._conclude("reject")
        return False

    def _conclude(self, verdict: str) -> None:
        answer, self._unproven = self._unproven, b""
        self._refused.clear()
        if answer:
            self._helper(verdict, answer)

    def _from_netrc(self) -> Login | None:
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            if found := netrc.netrc(str(Path.home() / ".netrc")).authenticators(self._host):
                login = os.fsencode(found[0]), os.fsencode(found[2])
                return login if self._user in (b"", login[0]) else None
        return None

    def _from_helper(self) -> Login | None:
        if b"\n" in self._user:
            return None
        asked = b"url=%s\n" % os.fsencode(self._url) + (b"username=%s\n" % self._user if self._user else b"")
        answer = self._helper("fill", asked)
        fields = {name: value for name, _, value in (line.partition(b"=") for line in answer.split(b"\n"))}
        if not fields.get(b"password"):
            return None
        self._unproven = answer
        return fields.get(b"username", b""), fields[b"password"]

    def _helper(self, action: str, fields: bytes) -> bytes:
        if self._settings.has_git:
            # The helper's silence must not undo a push that has landed.
            with suppress(Unreachable):
                return self._settings.git("credential", action, feed=fields + b"\n").stdout
        return b""
