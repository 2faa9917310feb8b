"""Following `config.toml` while a front end runs."""

from contextlib import suppress
from dataclasses import fields

from leat_tui.errors import LeatError
from leat_tui.settings.config import VERSION, Config, load_config
from leat_tui.settings.home import Home

# The open buses and the exchange with other machines were set up from these.
_NEED_A_RESTART = {"names": "name", "desk": "sync.desk"}


class ConfigFile:
    def __init__(self, home: Home, config: Config) -> None:
        """`config` is the one in use, which is changed in place."""
        self._home, self._config = home, config
        self.path = home.config / "config.toml"
        self._stamp, self._loaded = self._stamp_now(), config
        with suppress(LeatError):
            self._loaded = load_config(home)

    def _stamp_now(self) -> object:
        with suppress(OSError):
            found = self.path.stat()
            return found.st_mtime_ns, found.st_size, found.st_ino
        return None

    def create(self) -> None:
        """Unless there is one."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), self.path.open("x", encoding="utf-8") as file:
            file.write(f'version = {VERSION}\n\n# [replies]\n# yes = "Yes, go ahead."\n')

    def reload(self) -> list[str] | None:
        """None if the file is as it was, or else what is wrong in it. One that can't be read changes nothing."""
        if (stamp := self._stamp_now()) == self._stamp:
            return None
        self._stamp = stamp
        try:
            loaded = load_config(self._home)
        except LeatError as error:
            return [f"{error}. The settings stay as they were"]
        problems = list(loaded.problems)
        for name in (field.name for field in fields(Config)):
            if getattr(loaded, name) == getattr(self._loaded, name):
                continue
            if name in _NEED_A_RESTART:
                problems.append(f"{self.path}: {_NEED_A_RESTART[name]} takes effect when leat-tui is next started")
            else:
                setattr(self._config, name, getattr(loaded, name))
        self._loaded = loaded
        return problems
