"""MLflow's own client, made silent, safe to retry, and unable to migrate a database."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception, wait_exponential

from logbridge.codecs.mlflow.addresses import folder_path, is_database, is_server
from logbridge.codecs.mlflow.failures import Failure, HttpError, reason
from logbridge.codecs.mlflow.schema import is_current_and_plain, older_sqlite
from logbridge.codecs.mlflow.sqlite_client import CurrentSqliteClient, SqliteClient
from logbridge.codecs.mlflow.sqlite_file import SqliteFile
from logbridge.codecs.mlflow.versions import allow_any_sqlalchemy, artifact_repository, keep_folders_readable
from logbridge.model.errors import CredentialsError, DestinationError, LogbridgeError

T = TypeVar("T")
ALL_STAGES = 3  # ViewType.ALL

_RETRIES, _BACKOFF = "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
    _RETRIES: "0",  # `Tracking.call` retries instead, because it can ask whether a request was carried out
}
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_REPLY_SECONDS = 120  # MLflow's default
_QUICK_SECONDS, _QUICK_TRIES = 5, 4


class _Quiet:
    """Holds MLflow's settings only while logbridge calls it: the program around us may use MLflow too."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._levels: dict[logging.Logger, int] = {}
        self.outer: dict[str, str] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self.outer = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
                os.environ.update(_ENVIRONMENT)

    def import_mlflow(self) -> None:
        """Inside the block, before any use of MLflow. The import sets up its telemetry and loggers."""
        with self._lock:
            if not self._levels:
                import mlflow  # noqa: F401

                self._levels = {one: one.level for one in map(logging.getLogger, ("mlflow", "alembic"))}
                for logger in self._levels:
                    logger.setLevel(logging.CRITICAL)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for name in _ENVIRONMENT:
                    os.environ.pop(name, None)
                os.environ.update(self.outer)
                for logger, level in self._levels.items():
                    logger.setLevel(level)
                self._levels = {}


_quiet = _Quiet()


class Tracking:
    """One tracking store. Its failures are `DestinationError`s.

    With the `file` of a SQLite store, the usual calls are made without MLflow.
    """

    def __init__(self, uri: str, file: SqliteFile | None = None) -> None:
        self.uri, self._file = uri, file
        self._down = False

    def call(self, action: Callable[[Any], T], done: Callable[[Any], T] | None = None, *, quick: bool = False) -> T:
        """The result of `action(client)`, which is tried again while a server is busy or out of reach.

        A reply may be lost, so before each further try `done(client)` is asked for the result of the last one.
        With `quick`, only a server that is slow or says that it is busy is waited for.
        """
        with self.guarded():
            for attempt in self._attempts(quick):
                with attempt:
                    result = done(self._client) if done and attempt.retry_state.attempt_number > 1 else None
                    result = result or action(self._client)
        self._down = False
        return result  # type: ignore[return-value]

    def log(self, run_id: str, tags: dict[str, str], params: dict[str, str]) -> None:
        def log(client: Any) -> None:
            if isinstance(client, SqliteClient):
                return client.log(run_id, tags, params)
            from mlflow import entities

            kinds: Any = entities
            client.log_batch(
                run_id, params=[*starmap(kinds.Param, params.items())], tags=[*starmap(kinds.RunTag, tags.items())]
            )
            return None

        self.call(log)

    def pages(self, search: Callable[[Any], Callable[..., Any]], **query: Any) -> Iterator[Any]:
        """All that one of the client's `search_` methods finds."""
        page = self.call(lambda client: search(client)(**query))
        yield from page
        while page.token:
            page = self.call(partial(lambda token, client: search(client)(**query, page_token=token), page.token))
            yield from page

    def experiments(self) -> list[Any]:
        """Deleted ones too."""
        return list(self.pages(lambda client: client.search_experiments, view_type=ALL_STAGES))

    def runs(self, experiments: list[Any], **query: Any) -> Iterator[Any]:
        ids = [experiment.experiment_id for experiment in experiments]
        for start in range(0, len(ids), 100):  # the most that Databricks searches at once
            yield from self.pages(lambda client: client.search_runs, experiment_ids=ids[start : start + 100], **query)

    @property
    def is_older_database(self) -> bool:
        return self.call(lambda client: type(client) is SqliteClient)

    def reach(self) -> None:
        """Fail unless the store answers, and takes the credentials: within seconds, if nothing is at its address."""
        if is_server(self.uri):
            timeout = None if _TIMEOUT in os.environ else (_QUICK_SECONDS, _REPLY_SECONDS)
            self.call(lambda _: self.post("experiments/search", {"max_results": 1}, timeout), quick=True)
        else:
            self.call(lambda _: None)

    def post(self, endpoint: str, body: dict[str, Any], timeout: tuple[int, int] | None = None) -> None:
        """A request to a server's REST API, for use inside `call`."""
        response = self.request("POST", f"/api/2.0/mlflow/{endpoint}", json=body, timeout=timeout)
        if not response.ok:
            raise HttpError(response)
        if not response.text.lstrip().startswith("{"):
            raise DestinationError(f"{self.uri} does not answer as an MLflow server does; is a login page in the way?")

    def request(self, method: str, path: str, **details: Any) -> Any:
        """A server's reply, whatever its status. For use inside `call`."""
        from mlflow.utils import rest_utils

        send: Any = rest_utils.http_request
        return send(self._client._tracking_client.store.get_host_creds(), path, method, retry_codes=(), **details)

    def artifacts(self, location: str) -> Any:
        """MLflow's repository for the artifacts at a location. For use inside `call`."""
        _quiet.import_mlflow()
        from mlflow.utils.uri import add_databricks_profile_info_to_artifact_uri

        with_profile: Any = add_databricks_profile_info_to_artifact_uri
        return artifact_repository(with_profile(location, self.uri), self.uri)

    @contextmanager
    def guarded(self, *, uses_mlflow: bool = False) -> Iterator[None]:
        try:
            with _quiet:
                if uses_mlflow or not self._file:
                    _quiet.import_mlflow()
                yield
        except LogbridgeError:
            raise
        except Exception as error:  # each store, driver and artifact repository has an exception family of its own
            self._down = self._is_transient(error)
            if Failure.of(error).is_refusal:
                raise CredentialsError(
                    f"MLflow at {self.uri} refused the credentials: set MLFLOW_TRACKING_TOKEN, "
                    "or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
                ) from error
            raise DestinationError(f"cannot use MLflow at {self.uri}: {reason(error)}") from error

    @property
    def _client(self) -> Any:
        return self._sqlite_client or self._own_client()

    @cached_property
    def _sqlite_client(self) -> SqliteClient | None:
        if self._file and is_current_and_plain(self._file):
            return CurrentSqliteClient(self._file, self._own_client)
        _quiet.import_mlflow()
        path = older_sqlite(self.uri) if is_database(self.uri) else None
        return SqliteClient(self._file or SqliteFile(path)) if path else None

    def _own_client(self) -> Any:
        """MLflow's, which has connections of its own."""
        _quiet.import_mlflow()
        if self._file:
            self._file.commit()
        return self._opened_client

    @cached_property
    def _opened_client(self) -> Any:
        from mlflow import MlflowClient

        if is_database(self.uri):
            return _open_database(self.uri)
        if folder_path(self.uri):
            keep_folders_readable()
        client: Any = MlflowClient(self.uri)
        client._tracking_client._log_url = lambda _: None  # some releases print links whatever the environment says
        return client

    def _attempts(self, quick: bool) -> Retrying:
        retries, backoff = int(_quiet.outer.get(_RETRIES, 6)), float(os.environ.get(_BACKOFF, 1))

        def last_failure(state: Any) -> Failure:
            return Failure.of(state.outcome.exception())

        def is_hurried(state: Any) -> bool:
            return self._down or (quick and not last_failure(state).is_busy)

        def stop(state: Any) -> bool:
            is_late = state.attempt_number >= _QUICK_TRIES or state.seconds_since_start >= _QUICK_SECONDS
            return bool(state.attempt_number > retries or (is_late and is_hurried(state)))

        def wait(state: Any) -> float:
            if is_hurried(state):
                return float(wait_exponential(min(backoff, 0.2))(state))
            return float(max(wait_exponential(backoff, max=60)(state), last_failure(state).retry_after))

        return Retrying(retry=retry_if_exception(self._is_transient), stop=stop, wait=wait, reraise=True)

    def _is_transient(self, error: BaseException) -> bool:
        return is_server(self.uri) and Failure.of(error).is_transient


def _open_database(uri: str) -> Any:
    from mlflow import MlflowClient

    allow_any_sqlalchemy()
    had_mlruns = Path("mlruns").exists()
    client = MlflowClient(uri)
    if not had_mlruns:  # MLflow 2 has made it, and would take it for a store that has lost its default experiment
        with suppress(OSError):
            Path("mlruns").rmdir()
    # MLflow keeps connections for the life of the process; they may be a parent's, or to a file since deleted.
    client._tracking_client.store.engine.dispose(close=False)
    return client
