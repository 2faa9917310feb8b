import errno
from contextlib import closing

from watchdog.observers import Observer

from leat_tui.sync.watcher import Watcher


def test_a_watch_that_failed_is_tried_again_only_for_a_new_folder(tmp_path, monkeypatch):
    tries = []

    def over_the_limit(self, handler, path, **_):
        tries.append(path)
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    (folder := tmp_path / "lanes").mkdir()
    with closing(Watcher(print)) as watcher:
        with monkeypatch.context() as patch:
            patch.setattr(Observer, "schedule", over_the_limit)
            assert [watcher.watch({folder: False}) for _ in range(3)] == [False] * 3
        assert tries == [str(folder)] and not watcher.watch({folder: False})
        folder.rename(tmp_path / "old")
        folder.mkdir()
        assert watcher.watch({folder: False})
