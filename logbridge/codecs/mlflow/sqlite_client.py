"""The calls of MLflow's client that logbridge makes, done on a SQLite database's tables.

That is many times quicker, and needs no import of MLflow, which takes seconds. They use only tables and columns that
every release since 2.0 has, so a database that is too old for the installed client stays in its own version.
"""

import re
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

from logbridge.codecs.mlflow.sqlite_file import SqliteFile
from logbridge.codecs.mlflow.tags import NAME

_ACTIVE_ONLY = 1  # ViewType.ACTIVE_ONLY
_LONGEST_EXPERIMENT_NAME = 500
_TAG_FILTER = re.compile(r"tags\.`(?P<key>.+)` (?P<operator>=|LIKE) '(?P<value>.*)'")
_EXPERIMENTS = """SELECT CAST(experiment_id AS TEXT) AS experiment_id, name, artifact_location, lifecycle_stage
    FROM experiments"""
_RUNS = """SELECT run_uuid AS run_id, name AS run_name, CAST(experiment_id AS TEXT) AS experiment_id, status,
    start_time, end_time, lifecycle_stage, artifact_uri FROM runs"""


class _Page(list[Any]):
    token = None  # there is never a second


class _MissingError(LookupError):
    error_code = "RESOURCE_DOES_NOT_EXIST"  # as on MLflow's exceptions


class SqliteClient:
    def __init__(self, file: SqliteFile) -> None:
        self._file = file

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
        if not name.strip() or len(name) > _LONGEST_EXPERIMENT_NAME:
            raise ValueError(
                f"an experiment's name must have 1 to {_LONGEST_EXPERIMENT_NAME} characters, not all blank"
            )
        now = _now()
        row = {"name": name, "artifact_location": artifact_location, "lifecycle_stage": "active"}
        with self._file.change() as database:
            number = _insert(database, "experiments", row | {"creation_time": now, "last_update_time": now})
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
        return self._runs([self._info(run_id)])[0]

    def create_run(self, experiment_id: str, start_time: int, tags: Mapping[str, str], run_name: str) -> Any:
        run_id = uuid4().hex
        row = {"run_uuid": run_id, "name": run_name, "experiment_id": experiment_id, "start_time": start_time}
        row |= {"status": "RUNNING", "lifecycle_stage": "active", "user_id": tags.get("mlflow.user", "unknown")}
        row |= {"source_type": "UNKNOWN", "source_name": "", "entry_point_name": "", "source_version": ""}
        with self._file.change() as database:
            experiment = _active(self.get_experiment(experiment_id), f"experiment {experiment_id}")
            root, mark, query = experiment.artifact_location.partition("?")
            _insert(database, "runs", row | {"artifact_uri": f"{root.rstrip('/')}/{run_id}/artifacts{mark}{query}"})
            _set(database, "tags", run_id, tags)
        return self.get_run(run_id)

    def log(self, run_id: str, tags: Mapping[str, str], params: Mapping[str, str]) -> None:
        """In place of `log_batch`, which takes MLflow's own objects. Points are inserted in bulk, by the writer."""
        with self._changing(run_id) as database:
            held = self._pairs("params", run_id) if params else {}
            if changed := [key for key, text in params.items() if held.get(key, text) != text]:
                raise ValueError(f"the run {run_id} has other values for the params {', '.join(changed)}")
            _set(database, "params", run_id, {key: text for key, text in params.items() if key not in held})
            _set(database, "tags", run_id, tags)
            if NAME in tags:
                _update(database, run_id, name=tags[NAME])

    def log_inputs(self, run_id: str, datasets: Iterable[tuple[str, str]]) -> None:
        """Each data set is the pair of ids that a run's `inputs` give: the link's, and its own."""
        with self._file.change() as database:
            for link, dataset in datasets:
                copy = uuid4().hex
                columns = "input_uuid, source_type, source_id, destination_type, destination_id"
                query = f"INSERT OR IGNORE INTO inputs ({columns}) VALUES (?, 'DATASET', ?, 'RUN', ?)"
                if database.execute(query, [copy, dataset, run_id]).rowcount:
                    tags = "SELECT ?, name, value FROM input_tags WHERE input_uuid = ?"
                    database.execute(f"INSERT INTO input_tags (input_uuid, name, value) {tags}", [copy, link])

    def delete_tag(self, run_id: str, key: str) -> None:
        with self._changing(run_id) as database:
            database.execute("DELETE FROM tags WHERE run_uuid = ? AND key = ?", [run_id, key])

    def set_terminated(self, run_id: str, status: str, end_time: int) -> None:
        with self._changing(run_id) as database:
            _update(database, run_id, status=status, end_time=end_time)

    def delete_run(self, run_id: str) -> None:
        with self._file.change() as database:
            _update(database, run_id, lifecycle_stage="deleted", deleted_time=_now())

    def restore_run(self, run_id: str) -> None:
        with self._file.change() as database:
            _update(database, run_id, lifecycle_stage="active", deleted_time=None)

    def _info(self, run_id: str) -> Any:
        return _only(self._select(f"{_RUNS} WHERE run_uuid = ?", run_id), f"run {run_id}")

    def _runs(self, infos: list[Any]) -> list[Any]:
        links = """SELECT input_uuid, source_id FROM inputs
            WHERE destination_type = 'RUN' AND destination_id = ? AND source_type = 'DATASET'"""
        has_inputs = infos and self._file.columns("inputs")  # from 2.4
        runs = []
        for info in infos:
            metrics, params, tags = (self._pairs(table, info.run_id) for table in ("latest_metrics", "params", "tags"))
            datasets = self._file.connection.execute(links, [info.run_id]).fetchall() if has_inputs else []
            data = SimpleNamespace(metrics=metrics, params=params, tags=tags)
            runs.append(SimpleNamespace(info=info, data=data, inputs=SimpleNamespace(dataset_inputs=datasets)))
        return runs

    def _pairs(self, table: str, run_id: str) -> dict[str, Any]:
        return dict(self._file.connection.execute(f"SELECT key, value FROM {table} WHERE run_uuid = ?", [run_id]))

    def _select(self, query: str, *values: object) -> list[Any]:
        rows = self._file.connection.execute(query, values)
        names = [column[0] for column in rows.description]
        return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows]

    @contextmanager
    def _changing(self, run_id: str) -> Iterator[sqlite3.Connection]:
        with self._file.change() as database:
            _active(self._info(run_id), f"run {run_id}")
            yield database


class CurrentSqliteClient(SqliteClient):
    """For a database of the installed MLflow, whose own client is opened for any other call."""

    def __init__(self, file: SqliteFile, own_client: Callable[[], Any]) -> None:
        super().__init__(file)
        self._own_client = own_client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own_client(), name)

    def delete_run(self, run_id: str) -> None:
        self._own_client().delete_run(run_id)  # it also deletes what other tables hold of the run


def _update(database: sqlite3.Connection, run_id: str, **values: object) -> None:
    changes = ", ".join(f"{column} = ?" for column in values)
    database.execute(f"UPDATE runs SET {changes} WHERE run_uuid = ?", [*values.values(), run_id])


def _insert(database: sqlite3.Connection, table: str, row: Mapping[str, object]) -> int | None:
    query = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return database.execute(query, [*row.values()]).lastrowid


def _set(database: sqlite3.Connection, table: str, run_id: str, pairs: Mapping[str, str]) -> None:
    rows = ((run_id, *pair) for pair in pairs.items())
    database.executemany(f"REPLACE INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows)


def _only(found: list[Any], what: str) -> Any:
    if not found:
        raise _MissingError(f"there is no {what}")
    return found[0]


def _active(found: Any, what: str) -> Any:
    if found.lifecycle_stage != "active":
        raise ValueError(f"the {what} has been deleted")
    return found


def _now() -> int:
    return round(time.time() * 1000)
