"""A SQLite store of any MLflow version, read without MLflow, which would migrate it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from logbridge.codecs.mlflow.addresses import Address, folder_path
from logbridge.codecs.sqlite import sqlite_file_uri
from logbridge.model.errors import NoCurvesError
from logbridge.readers.mlflow.logged import LoggedRun, chosen, curve
from logbridge.readers.mlflow.mlruns import count_artifacts

_RUNS = """SELECT run_uuid, name, CAST(experiment_id AS TEXT), status, start_time, end_time, artifact_uri FROM runs
    WHERE {} ORDER BY start_time, run_uuid"""
ACTIVE = """lifecycle_stage = 'active'
    AND experiment_id IN (SELECT experiment_id FROM experiments WHERE lifecycle_stage = 'active')"""
_POINTS = """SELECT step, CASE WHEN is_nan THEN NULL ELSE value END, timestamp FROM metrics
    WHERE run_uuid = ? AND key = ? ORDER BY rowid"""


def database_runs(path: Path, address: Address) -> Iterator[LoggedRun]:
    with closing(connect(path)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if not tables >= {"experiments", "runs", "metrics", "params", "tags"}:
            raise NoCurvesError(f"{address.uri}: is a SQLite database, but not one of MLflow's")
        experiments = dict(database.execute("SELECT CAST(experiment_id AS TEXT), name FROM experiments"))
        wanted = chosen(address, experiments)
        rows = database.execute(_RUNS.format("run_uuid = :run" if address.run else ACTIVE), {"run": address.run})
        for run_id, name, experiment, status, start, end, artifacts in rows.fetchall():
            if experiment not in wanted:
                continue
            tags, params = (_pairs(database, table, run_id) for table in ("tags", "params"))
            run = LoggedRun(run_id, name, experiments[experiment], status, start, end, tags, params)
            for (key,) in database.execute("SELECT DISTINCT key FROM metrics WHERE run_uuid = ?", [run_id]).fetchall():
                run.series[key] = curve(database.execute(_POINTS, [run_id, key]))
            if folder := artifacts and folder_path(artifacts):
                run.artifacts = count_artifacts(path.parent / folder)
            if "logged_models" in tables:
                models = database.execute("SELECT COUNT(*) FROM logged_models WHERE source_run_id = ?", [run_id])
                (run.models,) = models.fetchone()
            yield run


def connect(path: Path) -> sqlite3.Connection:
    with path.open("rb") as file:
        write_ahead = file.read(19)[18:] == b"\2"
    # Even a reader makes files beside a write-ahead database. If none are there, nobody is writing to it.
    idle = write_ahead and not Path(f"{path}-wal").exists()
    return sqlite3.connect(f"{sqlite_file_uri(path.absolute())}?mode=ro&immutable={idle:d}", uri=True, timeout=60)


def _pairs(database: sqlite3.Connection, table: str, run_id: str) -> dict[str, str]:
    return dict(database.execute(f"SELECT key, COALESCE(value, '') FROM {table} WHERE run_uuid = ?", [run_id]))
