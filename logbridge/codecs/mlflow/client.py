"""MLflow's own client, made silent, safe to retry, and unable to migrate a database."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, stop_after_delay, wait_exponential

from logbridge.codecs.mlflow.addresses import is_database, is_server
from logbridge.model.errors import CredentialsError, DestinationError, LogbridgeError

T = TypeVar("T")
ALL_STAGES = 3  # ViewType.ALL

_RETRIES, _BACKOFF = "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    _RETRIES: "0",  # `Tracking.call` retries instead, because it can ask whether a request was carried out
}
_TRANSIENT, _REFUSED = (408, 429, 500, 502, 503, 504), (401, 403)
_QUICK_SECONDS = 5


class _Quiet:
    """Holds MLflow's settings only while logbridge calls it: the program around us may use MLflow too."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self.outer: dict[str, str] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self.outer = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
                os.environ.update(_ENVIRONMENT)
                import mlflow  # noqa: F401 (sets up its telemetry and loggers)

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


_quiet = _Quiet()


class Tracking:
    """One tracking store. Its failures are `DestinationError`s."""

    def __init__(self, uri: str) -> None:
        self.uri = uri
        self._down = False

    def call(self, action: Callable[[Any], T], done: Callable[[Any], T] | None = None, *, quick: bool = False) -> T:
        """The result of `action(client)`, which is tried again while a server is busy or out of reach.

        A reply may be lost, so before each further try `done(client)` is asked for the result of the last one.
        """
        with self.guarded():
            for attempt in self._attempts(quick or self._down):
                with attempt:
                    result = done(self._client) if done and attempt.retry_state.attempt_number > 1 else None
                    result = result or action(self._client)
        self._down = False
        return result  # type: ignore[return-value]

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

    def reach(self) -> None:
        """Fail within seconds unless the store answers, and takes the credentials."""
        self.call(lambda _: self._ping(_QUICK_SECONDS), quick=True)

    def post(self, endpoint: str, body: dict[str, Any], timeout: int | None = None) -> None:
        """A request to a server's REST API, for use inside `call`."""
        from mlflow.utils.credentials import get_default_host_creds
        from mlflow.utils.rest_utils import http_request

        request: Callable[..., Any] = partial(http_request, json=body, timeout=timeout, raise_on_status=False)
        credentials = get_default_host_creds(self.uri)  # type: ignore[no-untyped-call]
        reply = request(credentials, f"/api/2.0/mlflow/{endpoint}", "POST")
        if not reply.ok:
            raise _HttpError(reply)
        if not reply.text.lstrip().startswith("{"):
            raise DestinationError(f"{self.uri} does not answer as an MLflow server does; is a login page in the way?")

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            with _quiet:
                yield
        except LogbridgeError:
            raise
        except Exception as error:  # each store, driver and artifact repository has an exception family of its own
            self._down = self._is_transient(error)
            if _status(error) in _REFUSED or (self._down and self._refuses()):
                raise CredentialsError(
                    f"MLflow at {self.uri} refused the credentials: set MLFLOW_TRACKING_TOKEN, "
                    "or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
                ) from error
            raise DestinationError(f"cannot use MLflow at {self.uri}: {_reason(error)}") from error

    @cached_property
    def _client(self) -> Any:
        from mlflow import MlflowClient

        if not is_database(self.uri):
            return MlflowClient(self.uri)
        _require_current_schema(self.uri)
        client = MlflowClient(self.uri)
        # MLflow keeps connections for the life of the process; they may be a parent's, or to a file since deleted.
        client._tracking_client.store.engine.dispose(close=False)
        return client

    def _ping(self, timeout: int) -> None:
        if is_server(self.uri):
            self.post("experiments/search", {"max_results": 1}, timeout)

    def _refuses(self) -> bool:
        """MLflow's client reports a gateway's 401 as an internal error if the reply is JSON."""
        try:
            with _quiet:
                self._ping(timeout=1)
        except Exception as error:
            return _status(error) in _REFUSED
        return False

    def _attempts(self, quick: bool) -> Retrying:
        retries, backoff = int(_quiet.outer.get(_RETRIES, 6)), float(os.environ.get(_BACKOFF, 1))
        stop = stop_after_attempt(retries + 1)
        return Retrying(
            retry=retry_if_exception(self._is_transient),
            stop=stop | stop_after_attempt(4) | stop_after_delay(_QUICK_SECONDS) if quick else stop,
            wait=wait_exponential(min(backoff, 0.2) if quick else backoff, max=60),
            reraise=True,
        )

    def _is_transient(self, error: BaseException) -> bool:
        return is_server(self.uri) and _status(error) in _TRANSIENT


class _HttpError(Exception):
    def __init__(self, response: Any) -> None:
        said = response.text if "json" in response.headers.get("Content-Type", "") else response.reason
        super().__init__(f"the server answered {response.status_code} {said}")
        self.response = response


def _status(error: BaseException) -> int | None:
    """MLflow gives 500 where there was no reply at all."""
    if hasattr(error, "get_http_status_code"):
        return int(error.get_http_status_code())
    return getattr(getattr(error, "response", None), "status_code", None)


def _reason(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", from under the layers that wrap them."""
    cause: BaseException | None = error
    while cause and not getattr(cause, "strerror", None) and not isinstance(cause, TimeoutError):
        cause = cause.__cause__ or cause.__context__
    return str(getattr(cause, "strerror", None) or cause or error).strip().partition("\n")[0][:300]


def _require_current_schema(uri: str) -> None:
    """MLflow migrates any database that lacks one of its tables as soon as a client opens it."""
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations
    from sqlalchemy import NullPool, create_engine

    with create_engine(uri, poolclass=NullPool).connect() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    if found is None:
        raise DestinationError(f"{uri} is not an MLflow database; `mlflow server` makes one of an empty database")
    if found != ScriptDirectory(str(Path(db_migrations.__file__).parent)).get_current_head():
        raise DestinationError(
            f"{uri} belongs to another version of MLflow, and logbridge never migrates a database: install that "
            "version, give the URL of its `mlflow server`, or back the database up and run `mlflow db upgrade`"
        )
