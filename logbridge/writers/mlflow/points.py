"""Sending a run's points, each exactly once."""

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from logbridge.codecs.mlflow.addresses import is_server
from logbridge.codecs.mlflow.client import Tracking
from logbridge.writers.mlflow.database import Batch, Database, milliseconds

_REQUEST_POINTS, _TRANSACTION_POINTS = 1000, 100_000


def last_steps(stored_run: Any) -> dict[str, int]:
    return {metric.key: metric.step for metric in stored_run.data.to_proto().metrics}


def after(series: Batch, steps: dict[str, int]) -> Batch:
    """What follows the given step of each curve. MLflow is many times slower on points that it already has."""
    rest = {key: curve.take(curve.steps > steps[key]) if key in steps else curve for key, curve in series.items()}
    return {key: curve for key, curve in rest.items() if len(curve)}


def send(tracking: Tracking, database: Database | None, run_id: str, series: Batch) -> None:
    with tracking.guarded():
        if database and database.takes_bulk_inserts():
            database.insert(run_id, _batches(series, _TRANSACTION_POINTS))
            return
    for batch in _batches(series, _REQUEST_POINTS):
        tracking.call(partial(_log, tracking, run_id, batch), done=partial(_arrived, run_id, batch))


def _batches(series: Batch, size: int) -> Iterator[Batch]:
    batch: Batch = {}
    room = size
    for key, curve in series.items():
        start = 0
        while start < len(curve):
            batch[key] = curve.take(slice(start, start + room))
            start, room = start + room, room - len(batch[key])
            if not room:
                yield batch
                batch, room = {}, size
    if batch:
        yield batch


def _log(tracking: Tracking, run_id: str, batch: Batch, client: Any) -> bool:
    from mlflow.entities import Metric

    points = (
        (key, *point)
        for key, curve in batch.items()
        for point in zip(curve.values.tolist(), milliseconds(curve).tolist(), curve.steps.tolist(), strict=True)
    )
    if is_server(tracking.uri):  # the client's own `log_batch` converts each point five times on the way to this JSON
        metrics = [
            {"key": key, "value": value if math.isfinite(value) else json.dumps(value), "timestamp": time, "step": step}
            for key, value, time, step in points
        ]
        tracking.post("runs/log-batch", {"run_id": run_id, "metrics": metrics})
    else:
        entity: Any = Metric
        client.log_batch(run_id, [entity(*point) for point in points], synchronous=True)
    return True


def _arrived(run_id: str, batch: Batch, client: Any) -> bool:
    return not after(batch, last_steps(client.get_run(run_id)))
