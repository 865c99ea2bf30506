"""A tracking server or a database server, through MLflow's client."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from logbridge.codecs.mlflow.addresses import Address, is_server
from logbridge.codecs.mlflow.artifacts import Artifacts, RepositoryArtifacts, ServedArtifacts
from logbridge.codecs.mlflow.client import Tracking
from logbridge.codecs.mlflow.tags import PARENT
from logbridge.model.errors import DestinationError, SourceError
from logbridge.model.series import Series
from logbridge.readers.mlflow.artifacts import local_files, needs_files
from logbridge.readers.mlflow.logged import LoggedRun, chosen, curve
from logbridge.sources.run_files import Listing


def server_runs(address: Address) -> Iterator[LoggedRun]:
    tracking = Tracking(address.uri)
    try:
        tracking.reach()
        experiments = tracking.experiments()
        names = {one.experiment_id: one.name for one in experiments}
        wanted = chosen(address, names)
        active = [one for one in experiments if one.experiment_id in wanted and one.lifecycle_stage == "active"]
        runs = [_get(tracking, address.run)] if address.run else list(tracking.runs(active))
        by_id, parents = {run.info.run_id: run for run in runs}, {run.data.tags.get(PARENT) for run in runs}
        for run in runs:
            logged = _logged(tracking, run, names.get(run.info.experiment_id, "Default"))
            if needs_files(logged.tags, address):
                logged.files = None if address.written_by else _files(tracking, run)
            if not address.written_by:
                logged.has_children = _has_children(tracking, run) if address.run else logged.id in parents
                logged.parent_name = _name(tracking, logged.tags.get(PARENT), by_id)
            yield logged
    except DestinationError as error:
        raise SourceError(str(error)) from error


def _get(tracking: Tracking, run_id: str) -> Any:
    return tracking.call(lambda client: client.get_run(run_id))


def _name(tracking: Tracking, run_id: str | None, by_id: dict[str, Any]) -> str | None:
    if run_id and run_id not in by_id:
        by_id[run_id] = None
        with suppress(DestinationError):  # it may have been purged
            by_id[run_id] = _get(tracking, run_id)
    return by_id[run_id].info.run_name if run_id and by_id[run_id] else None


def _has_children(tracking: Tracking, run: Any) -> bool:
    query = [run.info.experiment_id], f"tags.`{PARENT}` = '{run.info.run_id}'"
    return bool(tracking.call(lambda client: client.search_runs(*query, max_results=1)))


def _logged(tracking: Tracking, run: Any, experiment: str) -> LoggedRun:
    info, data = run.info, run.data
    facts = (info.run_id, info.run_name, experiment, info.status, info.start_time, info.end_time)
    logged = LoggedRun(
        *facts, data.tags, data.params, {key: _history(tracking, info.run_id, key) for key in data.metrics}
    )
    logged.artifact_uri = info.artifact_uri
    logged.models = len(getattr(getattr(run, "outputs", None), "model_outputs", ()))
    return logged


def _files(tracking: Tracking, run: Any) -> Listing | None:
    """A server is asked for them as its own pages ask, so no other address that it names is ever contacted."""
    info = run.info
    with suppress(DestinationError):
        if tracking.uri.startswith("databricks"):
            artifacts: Artifacts = RepositoryArtifacts(tracking, info.artifact_uri)
        elif is_server(tracking.uri):
            artifacts = ServedArtifacts(tracking, info.run_id)
        else:
            return local_files(info.artifact_uri, info.run_id, info.experiment_id, Path())
        return Listing(artifacts.blobs())
    return None


def written_files(address: Address, artifact_uri: str) -> Listing:
    """Those of a run in a destination, read the way that they were written."""
    try:
        return Listing(RepositoryArtifacts(Tracking(address.uri), artifact_uri).blobs())
    except DestinationError as error:
        raise SourceError(str(error)) from error


def _history(tracking: Tracking, run_id: str, key: str) -> Series:
    points = tracking.call(lambda client: client.get_metric_history(run_id, key))
    return curve((point.step, point.value, point.timestamp) for point in points)
