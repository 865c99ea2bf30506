"""How SQLite names a file, and how to read one without changing it."""

import os
import shutil
import sqlite3
from contextlib import closing
from functools import lru_cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from urllib.parse import quote


def sqlite_file_uri(path: PurePath) -> str:
    """An absolute path as a `file:` URI. SQLite refuses a host, so a Windows share is `file:////server/share/a.db`."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


def connect_to_read(path: Path) -> sqlite3.Connection:
    """A database whose writer was killed has to be rolled back first, so that is done to a copy."""
    with path.open("rb") as file:
        write_ahead = file.read(19)[18:] == b"\2"
    # Even a reader makes files beside a write-ahead database. If none are there, nobody is writing to it.
    idle = write_ahead and not Path(f"{path}-wal").exists()
    database = sqlite3.connect(f"{sqlite_file_uri(path.absolute())}?mode=ro&immutable={idle:d}", uri=True, timeout=60)
    try:
        database.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    except sqlite3.DatabaseError as error:
        database.close()
        if "readonly" not in str(error) or not Path(f"{path}-journal").exists():
            raise
        return connect_to_read(Path(_rolled_back(path.absolute(), path.stat().st_mtime_ns, os.getpid()).name, "copy"))
    return database


@lru_cache(maxsize=1)  # a backfill opens it once for each run
def _rolled_back(path: Path, _version: int, _process: int) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="logbridge-")
    for suffix in ("-journal", ""):
        shutil.copyfile(f"{path}{suffix}", Path(folder.name, f"copy{suffix}"))
    with closing(sqlite3.connect(Path(folder.name, "copy"))) as database:
        database.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    return folder
