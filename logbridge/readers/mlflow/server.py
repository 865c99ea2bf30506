"""A tracking server or a database server, through MLflow's client."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from logbridge.codecs.mlflow.addresses import Address
from logbridge.codecs.mlflow.client import Tracking
from logbridge.codecs.mlflow.tags import RECORD, unpack
from logbridge.model.errors import DestinationError, SourceError
from logbridge.model.series import Series
from logbridge.readers.mlflow.logged import LoggedRun, chosen, curve


def server_runs(address: Address) -> Iterator[LoggedRun]:
    tracking = Tracking(address.uri)
    try:
        tracking.reach()
        experiments = tracking.experiments()
        names = {one.experiment_id: one.name for one in experiments}
        wanted = chosen(address, names)
        active = [one for one in experiments if one.experiment_id in wanted and one.lifecycle_stage == "active"]
        for run in (
            [tracking.call(lambda client: client.get_run(address.run))] if address.run else tracking.runs(active)
        ):
            yield _logged(tracking, run, names.get(run.info.experiment_id, "Default"))
    except DestinationError as error:
        raise SourceError(str(error)) from error


def _logged(tracking: Tracking, run: Any, experiment: str) -> LoggedRun:
    info, data = run.info, run.data
    facts = (info.run_id, info.run_name, experiment, info.status, info.start_time, info.end_time)
    logged = LoggedRun(
        *facts, data.tags, data.params, {key: _history(tracking, info.run_id, key) for key in data.metrics}
    )
    logged.models = len(getattr(getattr(run, "outputs", None), "model_outputs", ()))
    if not unpack(RECORD, data.tags) and info.artifact_uri.startswith("mlflow-artifacts:"):
        with suppress(DestinationError):  # they are only counted, which is worth no failure and no bucket's login
            listed = tracking.call(lambda _: tracking.artifacts(info.artifact_uri).list_artifacts(None), quick=True)
            logged.artifacts = len(listed)
    return logged


def _history(tracking: Tracking, run_id: str, key: str) -> Series:
    points = tracking.call(lambda client: client.get_metric_history(run_id, key))
    return curve((point.step, point.value, point.timestamp) for point in points)
