"""Whether the SQLite that Python was built with can run our SQL."""

import sqlite3
from contextlib import closing

from leat_tui.errors import StoreError

_OLDEST = (3, 35)


def require_usable_sqlite() -> str:
    """Returns its version."""
    found, way_out = sqlite3.sqlite_version, "Install leat-tui with a Python that has a newer one"
    if sqlite3.sqlite_version_info < _OLDEST:
        raise StoreError(f"SQLite {found} is older than {_OLDEST[0]}.{_OLDEST[1]}. {way_out}")
    try:
        with closing(sqlite3.connect(":memory:")) as db:
            db.execute("SELECT json_group_array(json_extract(value, '$.a')) FROM json_each('[]')")
    except sqlite3.Error:
        raise StoreError(f"SQLite {found} was built without its JSON functions. {way_out}") from None
    return found
