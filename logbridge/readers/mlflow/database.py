"""A SQLite store of any MLflow version, read without MLflow, which would migrate it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from logbridge.codecs.mlflow.addresses import Address
from logbridge.codecs.mlflow.tags import NAME, PARENT
from logbridge.codecs.sqlite import connect_to_read
from logbridge.model.errors import NoCurvesError
from logbridge.readers.mlflow.artifacts import local_files, needs_files
from logbridge.readers.mlflow.logged import LoggedRun, chosen, curve, name_of_unnamed

_RUNS = """SELECT run_uuid, name, CAST(experiment_id AS TEXT), status, start_time, end_time, artifact_uri FROM runs
    WHERE {} ORDER BY start_time, run_uuid"""
ACTIVE = """lifecycle_stage = 'active'
    AND experiment_id IN (SELECT experiment_id FROM experiments WHERE lifecycle_stage = 'active')"""
_PARENTS = f"SELECT DISTINCT value FROM tags JOIN runs USING (run_uuid) WHERE key = ? AND {ACTIVE}"
_NAME = """SELECT COALESCE((SELECT value FROM tags WHERE run_uuid = :run AND key = :tag), name),
    (SELECT name FROM experiments WHERE experiment_id = runs.experiment_id) FROM runs WHERE run_uuid = :run"""
_POINTS = """SELECT step, CASE WHEN is_nan THEN NULL ELSE value END, timestamp FROM metrics
    WHERE run_uuid = ? AND key = ? ORDER BY rowid"""


def database_runs(path: Path, address: Address, beside: Path | None = None) -> Iterator[LoggedRun]:
    """`beside` is the folder of the database, if `path` is only a copy of it."""
    with closing(connect_to_read(path)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if not tables >= {"experiments", "runs", "metrics", "params", "tags"}:
            raise NoCurvesError(f"{address.uri}: is a SQLite database, but not one of MLflow's")
        experiments = dict(database.execute("SELECT CAST(experiment_id AS TEXT), name FROM experiments"))
        wanted = chosen(address, experiments)
        parents = {parent for (parent,) in database.execute(_PARENTS, [PARENT])} if not address.written_by else ()
        rows = database.execute(_RUNS.format("run_uuid = :run" if address.run else ACTIVE), {"run": address.run})
        for run_id, name, experiment, status, start, end, artifacts in rows.fetchall():
            if experiment not in wanted:
                continue
            tags, params = (_pairs(database, table, run_id) for table in ("tags", "params"))
            run = LoggedRun(run_id, name, experiments[experiment], status, start, end, tags, params)
            for (key,) in database.execute("SELECT DISTINCT key FROM metrics WHERE run_uuid = ?", [run_id]).fetchall():
                run.series[key] = curve(database.execute(_POINTS, [run_id, key]))
            run.has_children, run.artifact_uri = run_id in parents, artifacts or ""
            run.parent_name = _name(database, tags[PARENT]) if PARENT in tags else None
            if needs_files(tags, address):
                run.files = local_files(run.artifact_uri, run_id, experiment, beside or path.parent)
            if "logged_models" in tables:
                models = database.execute("SELECT COUNT(*) FROM logged_models WHERE source_run_id = ?", [run_id])
                (run.models,) = models.fetchone()
            yield run


def _name(database: sqlite3.Connection, run_id: str) -> str | None:
    found = database.execute(_NAME, {"run": run_id, "tag": NAME}).fetchone()
    return found and (found[0] or name_of_unnamed(found[1] or "Default", run_id))


def _pairs(database: sqlite3.Connection, table: str, run_id: str) -> dict[str, str]:
    return dict(database.execute(f"SELECT key, COALESCE(value, '') FROM {table} WHERE run_uuid = ?", [run_id]))
