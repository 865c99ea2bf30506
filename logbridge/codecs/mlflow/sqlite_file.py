"""One connection to a store's SQLite file, on which many small changes can share a commit."""

import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logbridge.codecs.sqlite import sqlite_file_uri


class SqliteFile:
    """It holds no lock between changes, except inside `sharing_commits`."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._connection: sqlite3.Connection | None = None
        self._opened_as: tuple[int, int, int] | None = None
        self._is_sharing = False

    @property
    def connection(self) -> sqlite3.Connection:
        """Kept open, since each new one parses the whole schema. A forked process or a replaced file gets another."""
        status = self.path.stat()
        identity = os.getpid(), status.st_dev, status.st_ino
        if not self._connection or identity != self._opened_as:
            address = f"{sqlite_file_uri(self.path)}?mode=rw"
            connection = sqlite3.connect(address, 60, isolation_level=None, check_same_thread=False, uri=True)
            weakref.finalize(self, connection.close)
            connection.execute("PRAGMA cache_size = -32000")  # KiB
            self._connection, self._opened_as = connection, identity
        return self._connection

    def columns(self, table: str) -> set[str]:
        return {column[1] for column in self.connection.execute(f"PRAGMA table_info({table})")}

    @contextmanager
    def change(self) -> Iterator[sqlite3.Connection]:
        """What is done in the block happens whole or not at all, and never without the changes before it."""
        connection = self.connection
        is_first = not connection.in_transaction
        connection.execute("BEGIN IMMEDIATE" if is_first else "SAVEPOINT change")
        try:
            yield connection
        except BaseException:
            if connection.in_transaction:  # a full disk ends it
                connection.execute("ROLLBACK" if is_first else "ROLLBACK TO change")
            raise
        if not is_first:
            connection.execute("RELEASE change")
        if not self._is_sharing:
            self.commit()

    @contextmanager
    def sharing_commits(self) -> Iterator[None]:
        """Changes wait for `commit` or the end of the block. Waiting for the disk costs more than they do."""
        self._is_sharing = True
        try:
            yield
        finally:
            self._is_sharing = False
            self.commit()

    def commit(self) -> None:
        """Needed before anything that relies on the changes so far: another connection, or a file of the run."""
        if self._connection:
            with self._connection:  # rolls back if the commit fails
                pass
