"""What a store takes in keys and params. It is asked only once a run has something that older ones refuse."""

import re
from functools import cached_property
from typing import Any

from logbridge.codecs.mlflow.addresses import folder_path, is_server
from logbridge.codecs.mlflow.client import Tracking
from logbridge.codecs.mlflow.failures import Failure, HttpError

_SHORT_PARAM, _LONG_PARAM = 500, 6000
_NO_RUN = "0" * 32


class Limits:
    def __init__(self, tracking: Tracking) -> None:
        self._tracking = tracking

    @cached_property
    def takes_colons(self) -> bool:
        # A folder does not say which MLflow reads it, and one colon keeps an older one from listing the experiment.
        return not folder_path(self._tracking.uri) and self._takes("a:b", "", since=(2, 16))

    def param_length(self, longest: int) -> int:
        """Where to cut a run's params, given the length of its longest."""
        return _LONG_PARAM if longest <= _SHORT_PARAM or self._takes_long_params else _SHORT_PARAM

    @cached_property
    def _takes_long_params(self) -> bool:
        return self._takes("a", "a" * _LONG_PARAM, since=(2, 8))

    def _takes(self, key: str, value: str, since: tuple[int, int]) -> bool:
        if self._tracking.is_older_database:  # it is written without a client that could refuse
            return True
        # Both are asked, as a gateway may hide the version, and a server with logins looks for the run first.
        is_older = self._server_version and self._server_version < since
        return not (is_older or (self._refuses(key, value) and not self._refuses("a", "")))

    @cached_property
    def _server_version(self) -> tuple[int, ...] | None:
        def ask(_: Any) -> str:
            response = self._tracking.request("GET", "/version")
            if Failure(response.status_code).is_busy:
                raise HttpError(response)
            return str(response.text)

        found = is_server(self._tracking.uri) and re.match(r"(\d+)\.(\d+)\.", self._tracking.call(ask))
        return tuple(map(int, found.groups())) if found else None

    def _refuses(self, key: str, value: str) -> bool:
        """A store checks a param before it looks for the run, so one sent to no run is judged and never kept."""

        def offer(client: Any) -> bool:
            from mlflow import entities

            kinds: Any = entities
            try:
                client.log_batch(_NO_RUN, params=[kinds.Param(key, value)])
            except Exception as error:
                if (failure := Failure.of(error)).is_transient:
                    raise
                return failure.status == 400
            return False

        with self._tracking.guarded(uses_mlflow=True):
            return self._tracking.call(offer)
