"""The calls of MLflow's client that logbridge makes, on a SQLite database too old for the installed client.

They use only tables and columns that every release since 2.0 has, so the database stays in its own version.
"""

import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from logbridge.codecs.mlflow.tags import NAME

_ACTIVE_ONLY = 1  # ViewType.ACTIVE_ONLY
_TAG_FILTER = re.compile(r"tags\.`(?P<key>.+)` (?P<operator>=|LIKE) '(?P<value>.*)'")
_EXPERIMENTS = """SELECT CAST(experiment_id AS TEXT) AS experiment_id, name, artifact_location, lifecycle_stage
    FROM experiments"""
_RUNS = """SELECT run_uuid AS run_id, name AS run_name, CAST(experiment_id AS TEXT) AS experiment_id, status,
    start_time, end_time, lifecycle_stage, artifact_uri FROM runs"""


class _Page(list[Any]):
    token = None  # there is never a second


class OlderDatabase:
    def __init__(self, path: Path) -> None:
        self._path = path

    def search_experiments(self, view_type: int) -> _Page:
        stage = "WHERE lifecycle_stage = 'active'" if view_type == _ACTIVE_ONLY else ""
        return _Page(self._select(f"{_EXPERIMENTS} {stage}"))

    def get_experiment(self, experiment_id: str) -> Any:
        return _only(
            self._select(f"{_EXPERIMENTS} WHERE experiment_id = ?", experiment_id), f"experiment {experiment_id}"
        )

    def get_experiment_by_name(self, name: str) -> Any:
        return next(iter(self._select(f"{_EXPERIMENTS} WHERE name = ?", name)), None)

    def create_experiment(self, name: str, artifact_location: str, tags: Mapping[str, str]) -> str:
        row = {"name": name, "artifact_location": artifact_location, "lifecycle_stage": "active"}
        with self._transaction() as database:
            number = _insert(database, "experiments", row | {"creation_time": _now(), "last_update_time": _now()})
            for key, value in tags.items():
                _insert(database, "experiment_tags", {"experiment_id": number, "key": key, "value": value})
        return str(number)

    def search_runs(
        self, experiment_ids: list[str], filter_string: str, run_view_type: int = _ACTIVE_ONLY, max_results: int = -1
    ) -> _Page:
        """The filter is one condition on a tag."""
        tag: Any = _TAG_FILTER.fullmatch(filter_string)
        found = self._select(
            f"{_RUNS} WHERE run_uuid IN (SELECT run_uuid FROM tags WHERE key = ? AND value {tag['operator']} ?)"
            f" AND experiment_id IN ({', '.join('?' * len(experiment_ids))}) AND (lifecycle_stage = 'active' OR ?)"
            " ORDER BY start_time DESC, run_uuid LIMIT ?",
            *(tag["key"], tag["value"], *experiment_ids, run_view_type != _ACTIVE_ONLY, max_results),
        )
        return _Page(self._runs(found))

    def get_run(self, run_id: str) -> Any:
        return _only(self._runs(self._select(f"{_RUNS} WHERE run_uuid = ?", run_id)), f"run {run_id}")

    def create_run(self, experiment_id: str, start_time: int, tags: Mapping[str, str], run_name: str) -> Any:
        run_id, folder = uuid4().hex, self.get_experiment(experiment_id).artifact_location.rstrip("/")
        row = {"run_uuid": run_id, "name": run_name, "experiment_id": experiment_id, "start_time": start_time}
        row |= {"status": "RUNNING", "lifecycle_stage": "active", "artifact_uri": f"{folder}/{run_id}/artifacts"}
        row |= {"source_type": "UNKNOWN", "source_name": "", "entry_point_name": "", "source_version": ""}
        with self._transaction() as database:
            _insert(database, "runs", row | {"user_id": tags.get("mlflow.user", "unknown")})
            _set(database, "tags", run_id, tags)
        return self.get_run(run_id)

    def log_batch(self, run_id: str, params: Iterable[Any] = (), tags: Iterable[Any] = ()) -> None:
        """Points are inserted in bulk, by the writer."""
        _only(self._select(f"{_RUNS} WHERE run_uuid = ?", run_id), f"run {run_id}")
        tagged = {tag.key: tag.value for tag in tags}
        with self._transaction() as database:
            _set(database, "params", run_id, {param.key: param.value for param in params})
            _set(database, "tags", run_id, tagged)
            if NAME in tagged:
                database.execute("UPDATE runs SET name = ? WHERE run_uuid = ?", [tagged[NAME], run_id])

    def log_inputs(self, run_id: str, datasets: Iterable[tuple[str, str]]) -> None:
        """Each data set is the pair of ids that a run's `inputs` give: the link's, and its own."""
        with self._transaction() as database:
            for link, dataset in datasets:
                copy = uuid4().hex
                columns = "input_uuid, source_type, source_id, destination_type, destination_id"
                query = f"INSERT OR IGNORE INTO inputs ({columns}) VALUES (?, 'DATASET', ?, 'RUN', ?)"
                if database.execute(query, [copy, dataset, run_id]).rowcount:
                    tags = "SELECT ?, name, value FROM input_tags WHERE input_uuid = ?"
                    database.execute(f"INSERT INTO input_tags (input_uuid, name, value) {tags}", [copy, link])

    def delete_tag(self, run_id: str, key: str) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM tags WHERE run_uuid = ? AND key = ?", [run_id, key])

    def set_terminated(self, run_id: str, status: str, end_time: int) -> None:
        self._update(run_id, status=status, end_time=end_time)

    def delete_run(self, run_id: str) -> None:
        self._update(run_id, lifecycle_stage="deleted", deleted_time=_now())

    def restore_run(self, run_id: str) -> None:
        self._update(run_id, lifecycle_stage="active", deleted_time=None)

    def _runs(self, infos: list[Any]) -> list[Any]:
        links = """SELECT input_uuid, source_id FROM inputs
            WHERE destination_type = 'RUN' AND destination_id = ? AND source_type = 'DATASET'"""
        runs = []
        with self._transaction() as database:
            has_inputs = database.execute("PRAGMA table_info(inputs)").fetchall()  # from 2.4
            for info in infos:
                metrics, params, tags = (
                    dict(database.execute(f"SELECT key, value FROM {table} WHERE run_uuid = ?", [info.run_id]))
                    for table in ("latest_metrics", "params", "tags")
                )
                datasets = database.execute(links, [info.run_id]).fetchall() if has_inputs else []
                data = SimpleNamespace(metrics=metrics, params=params, tags=tags)
                runs.append(SimpleNamespace(info=info, data=data, inputs=SimpleNamespace(dataset_inputs=datasets)))
        return runs

    def _update(self, run_id: str, **values: object) -> None:
        with self._transaction() as database:
            changes = ", ".join(f"{column} = ?" for column in values)
            database.execute(f"UPDATE runs SET {changes} WHERE run_uuid = ?", [*values.values(), run_id])

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._transaction() as database:
            database.row_factory = sqlite3.Row
            return [SimpleNamespace(**row) for row in database.execute(query, values)]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            yield database


def _insert(database: sqlite3.Connection, table: str, row: Mapping[str, object]) -> int | None:
    query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return database.execute(query, [*row.values()]).lastrowid


def _set(database: sqlite3.Connection, table: str, run_id: str, pairs: Mapping[str, str]) -> None:
    rows = ((run_id, *pair) for pair in pairs.items())
    database.executemany(f"REPLACE INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows)


def _only(found: list[Any], what: str) -> Any:
    from mlflow.exceptions import MlflowException
    from mlflow.protos.databricks_pb2 import RESOURCE_DOES_NOT_EXIST

    if not found:
        raise MlflowException(f"there is no {what}", RESOURCE_DOES_NOT_EXIST)
    return found[0]


def _now() -> int:
    return round(time.time() * 1000)
