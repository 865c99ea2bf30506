"""How SQLite names a file."""

import os
from pathlib import PurePath
from urllib.parse import quote


def sqlite_file_uri(path: PurePath) -> str:
    """An absolute path as a `file:` URI. SQLite refuses a host, so a Windows share is `file:////server/share/a.db`."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")
