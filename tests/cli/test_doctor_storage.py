"""What `doctor` says of SQLite and of the disk that holds the state."""

import sqlite3

import pytest

from tests.support.gitservers import hook


def storage(ran):
    return [(row["level"], row["text"]) for row in ran.rows if row["check"] == "storage"]


def test_this_machine_passes(do):
    assert storage(do("doctor")) == [("ok", f"SQLite {sqlite3.sqlite_version}")]


def test_an_old_sqlite_fails(do, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    [(level, text)] = storage(do("doctor", code=1))
    assert level == "FAIL" and "older than 3.35" in text


@pytest.mark.parametrize(
    ("mounts", "kind"),
    [
        ("/dev/a on / type ext4 (rw)\nnas:/my home on HOME type nfs4 (rw,vers=4.2)", "nfs4"),
        ("/dev/a on / (apfs, local)\n//me@nas/share on HOME (smbfs, nodev, mounted by me)", "smbfs"),
        ("nas:/ on / type nfs (rw)\n/dev/a on HOME type ext4 (rw)", None),
        ("/dev/a on / type ext4 (rw)\nnas:/ on HOME-other type nfs (rw)", None),
    ],
)
def test_a_network_disk_is_warned_of(mounts, kind, do, home, tmp_path, monkeypatch):
    mount = hook(tmp_path, "mount", f"echo '{mounts.replace('HOME', str(home.resolve()))}'")
    monkeypatch.setenv("PATH", str(mount.parent), prepend=":")
    warnings = [text for level, text in storage(do("doctor")) if level == "warn"]
    assert [f"network disk ({kind})" in text for text in warnings] == ([True] if kind else [])
