"""MLflow as a source: a SQLite database, an `mlruns` folder or a server."""

import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from logbridge.codecs.mlflow.addresses import Address, folder_path, sqlite_path
from logbridge.codecs.mlflow.tags import GROUP
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run, has_more_than_curves
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.mlflow.database import database_runs
from logbridge.readers.mlflow.logged import LoggedRun, as_run, without_additions
from logbridge.readers.mlflow.mlruns import experiment_folders, folder_runs
from logbridge.sources.stored import reading

_SQLITE = b"SQLite format 3\0"


class MlflowReader(Reader):
    description = "MLflow runs: a SQLite database, an mlruns folder or a tracking server"
    is_tracker = True
    is_store = True

    def score(self, source: Source) -> float:
        if source.kind == "folder":
            return float(bool(source.path and experiment_folders(source.path)))
        # Its schema can lie anywhere in a database, so only reading tells whether it is MLflow's.
        return float(source.kind == "store" or source.head.startswith(_SQLITE))

    def read(self, source: Source, options: ReadOptions) -> Iterator[Run]:
        address = Address.parse(source.location) if source.kind == "store" else Address(_uri(source))
        notices: list[Notice] = []
        with reading(source.location):
            try:
                found = list(_logged_runs(source, address, notices))
                found = [_as_written(one, address) for one in found] if address.written_by else found
                # A parent that logbridge made only stands for the group that its children name.
                runs = [as_run(logged, address) for logged in found if logged.series or GROUP not in logged.tags]
            except sqlite3.DatabaseError as error:
                raise SourceError(f"{source.location}: cannot be read as an MLflow database: {error}") from error
        if address.run and not found:
            raise SourceError(f"{address.uri}: there is no run {address.run}")
        for run in runs:
            run.traits = type(self)
        measured = [run for run in runs if any(map(len, run.series.values())) or has_more_than_curves(run)]
        if len(measured) < len(runs):
            notices.append(
                Notice(
                    "dropped",
                    "runs that have no metrics, params or files",
                    count=len(runs) - len(measured),
                    code="runs-without-metrics",
                )
            )
        for run in measured[:1]:
            run.notices += notices
        return iter(measured)


def _as_written(logged: LoggedRun, address: Address) -> LoggedRun:
    if logged.files is None:
        from logbridge.readers.mlflow.server import written_files

        logged.files = written_files(address, logged.artifact_uri)
    return without_additions(logged)


def _uri(source: Source) -> str:
    if source.path is None:
        return source.location
    return source.path.as_uri() if source.kind == "folder" else f"sqlite:///{source.path}"


def _logged_runs(source: Source, address: Address, notices: list[Notice]) -> Iterator[LoggedRun]:
    if source.kind == "file":
        yield from _file_runs(source, address)
    elif database := sqlite_path(address.uri):
        yield from database_runs(database, address)
    elif folder := folder_path(address.uri):
        yield from folder_runs(folder.resolve(strict=True), address, notices)
    else:
        from logbridge.readers.mlflow.server import server_runs

        yield from server_runs(address)


def _file_runs(source: Source, address: Address) -> Iterator[LoggedRun]:
    if source.path:
        with source.path.open("rb") as file:
            is_plain = file.read(len(_SQLITE)) == _SQLITE
        if is_plain:
            yield from database_runs(source.path, address)
            return
    # SQLite reads only a plain local file, and this one is compressed, remote or in an archive.
    with TemporaryDirectory() as folder:
        copy = Path(folder, "mlflow.db")
        with source.open() as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        yield from database_runs(copy, address, source.path and source.path.parent)
