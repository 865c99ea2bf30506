"""A local SQLite store: making it, and using its tables directly, which is faster and can also take points out."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from logbridge.codecs.mlflow.ownership import milliseconds
from logbridge.codecs.mlflow.sqlite_file import SqliteFile
from logbridge.codecs.mlflow.tags import clamped
from logbridge.codecs.mlflow.versions import allow_any_sqlalchemy, logging_left_alone
from logbridge.model.errors import DestinationError
from logbridge.model.series import Series
from logbridge.writers.base import locked

Curves = dict[str, Series]

_COLUMNS = ("key", "run_uuid", "step", "timestamp", "value", "is_nan")
_LISTED = ", ".join(_COLUMNS)
_ROWS_A_STATEMENT = 240  # within the 999 parameters that every SQLite takes


def moment(time: float | None) -> int:
    """A run's start or end, in milliseconds."""
    return max(1, round((time or 0) * 1000))  # MLflow takes 0 to mean now


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.uri = f"sqlite:///{self.path}"
        self.file = SqliteFile(self.path)
        self.artifacts = self.path.parent / "mlartifacts"

    def exists(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > 0

    def check(self) -> None:
        """Fail unless the database can be made or changed, without making it."""
        if not {"?", "%"}.isdisjoint(self.uri) and _path_in(self.uri) != str(self.path):
            raise DestinationError(f"MLflow cannot open {self.path}, because its path holds a ? or a %")
        try:
            TemporaryFile(dir=next(folder for folder in self.path.parents if os.path.lexists(folder))).close()
            if self.path.exists() and not (self.path.is_file() and os.access(self.path, os.W_OK)):
                raise PermissionError(0, "it is read-only or not a file")
        except OSError as error:
            raise DestinationError(f"cannot write to {self.path}: {error.strerror}") from error

    def lock(self) -> AbstractContextManager[None]:
        """Held while writing: SQLite takes one writer at a time, and gives up on the others after a while."""
        return locked(self.path.with_name(f".{self.path.name}.lock"))

    def create(self) -> None:
        """Under the lock. MLflow's migrations are not atomic, so they run on a draft."""
        allow_any_sqlalchemy()
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        draft = self.path.with_name(f".{self.path.name}.draft")
        try:
            for leftover in (draft, Path(f"{draft}-journal")):
                leftover.unlink(missing_ok=True)
            with logging_left_alone(), _without_syncing(draft):
                store = SqlAlchemyStore(f"sqlite:///{draft}", self.artifacts.as_uri())  # type: ignore[no-untyped-call]
            store.engine.dispose()
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def takes_bulk_inserts(self) -> bool:
        """The tables are MLflow's own business, so they are filled directly only while they look as expected."""
        return all(self.file.columns(table) == set(_COLUMNS) for table in ("metrics", "latest_metrics"))

    def insert(self, run_id: str, batches: Iterable[Curves]) -> None:
        """Add points. Each batch is committed before the next, so that readers get their turn."""
        for number, batch in enumerate(batches):
            if number:
                self.file.commit()
            with self.file.change() as database:
                for key, curve in batch.items():
                    _insert(database, key, run_id, curve)

    def points(self, run_id: str, key: str) -> Iterator[tuple[int, float | None, int]]:
        """The step, value and timestamp of each point. NaN is None."""
        columns = "step, CASE WHEN is_nan THEN NULL ELSE value END, timestamp"
        query = f"SELECT {columns} FROM metrics WHERE run_uuid = ? AND key = ?"
        with closing(self.file.connection.execute(query, [run_id, key])) as rows:
            yield from rows

    def take_out(self, run_id: str, points: Curves, params: Iterable[str], start_time: int | None) -> None:
        """Delete points and params, and move the run's start, in one transaction. MLflow's API can do none of it."""
        with self.file.change() as database:
            for key, curve in points.items():
                places = zip(milliseconds(curve).tolist(), curve.steps.tolist(), strict=True)
                database.executemany(
                    "DELETE FROM metrics WHERE key = ? AND timestamp = ? AND step = ? AND run_uuid = ?",
                    ((key, *place, run_id) for place in places),
                )
                database.execute("DELETE FROM latest_metrics WHERE key = ? AND run_uuid = ?", [key, run_id])
                database.execute(
                    f"INSERT INTO latest_metrics ({_LISTED}) SELECT {_LISTED} FROM metrics"
                    " WHERE key = ? AND run_uuid = ? ORDER BY step DESC, timestamp DESC, value DESC LIMIT 1",
                    [key, run_id],
                )
            database.executemany("DELETE FROM params WHERE key = ? AND run_uuid = ?", ((key, run_id) for key in params))
            if start_time:
                database.execute("UPDATE runs SET start_time = ? WHERE run_uuid = ?", [start_time, run_id])


def _path_in(uri: str) -> str | None:
    from sqlalchemy.engine import make_url

    return make_url(uri).database


@contextmanager
def _without_syncing(draft: Path) -> Iterator[None]:
    """The migrations commit hundreds of times, and each would wait for the disk."""
    from sqlalchemy import event
    from sqlalchemy.pool import Pool

    def on_connect(connection: object, _: object) -> None:
        # The program around us may open other databases meanwhile.
        if isinstance(connection, sqlite3.Connection):
            [(_, _, path), *_] = connection.execute("PRAGMA database_list")
            if Path(path).name == draft.name:
                connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")

    event.listen(Pool, "connect", on_connect)
    try:
        yield
    finally:
        event.remove(Pool, "connect", on_connect)


def _insert(database: sqlite3.Connection, key: str, run_id: str, curve: Series) -> None:
    is_nan = np.isnan(curve.values)
    columns = (curve.steps, milliseconds(curve), np.where(is_nan, 0, clamped(curve.values)), is_nan.astype(np.int64))
    cells = [0] * (4 * len(curve))
    for index, column in enumerate(columns):
        cells[index::4] = column.tolist()
    into = f"({_LISTED}) SELECT ?, ?, * FROM"
    for start in range(0, len(cells), 4 * _ROWS_A_STATEMENT):
        some = cells[start : start + 4 * _ROWS_A_STATEMENT]
        rows = ",".join(["(?,?,?,?)"] * (len(some) // 4))
        database.execute(f"INSERT OR IGNORE INTO metrics {into} (VALUES {rows})", [key, run_id, *some])
    later = "SELECT 1 FROM latest_metrics WHERE key = ? AND run_uuid = ? AND (step, timestamp) > (?, ?)"
    if not database.execute(later, [key, run_id, *cells[-4:-2]]).fetchall():
        database.execute(f"REPLACE INTO latest_metrics {into} (VALUES (?,?,?,?))", [key, run_id, *cells[-4:]])
