"""Finding which points a run has, and sending the others, each exactly once."""

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from logbridge.codecs.mlflow.addresses import is_server
from logbridge.codecs.mlflow.client import Tracking
from logbridge.codecs.mlflow.ownership import milliseconds
from logbridge.codecs.mlflow.tags import clamped, unclamped
from logbridge.model.precision import equal
from logbridge.model.series import Bools, Series
from logbridge.writers.mlflow.database import Curves, Database

_REQUEST_POINTS, _TRANSACTION_POINTS = 1000, 100_000
_POINT = np.dtype([("step", np.int64), ("value", np.float64), ("time", np.int64)])


def stored_curve(tracking: Tracking, database: Database | None, run_id: str, key: str) -> Series:
    """Every point under a key, in order of step. A step may repeat."""
    with tracking.guarded():
        if database and database.takes_bulk_inserts():
            table = np.fromiter(database.points(run_id, key), _POINT)
        else:
            history = tracking.call(lambda client: client.get_metric_history(run_id, key))
            table = np.fromiter(((one.step, one.value, one.timestamp) for one in history), _POINT)
    table = table[np.lexsort((table["time"], table["step"]))]
    return Series(table["step"].copy(), unclamped(table["value"]), table["time"] / 1000)


def among(curve: Series, other: Series, with_times: bool) -> Bools:
    """Whether `other` has each of the curve's points."""
    places = np.searchsorted(other.steps, curve.steps).clip(max=len(other) - 1)
    found: Bools = (other.steps[places] == curve.steps) & equal(clamped(other.values[places]), clamped(curve.values))
    return found & (milliseconds(other)[places] == milliseconds(curve)) if with_times else found


def not_among(curves: Curves, others: Curves, with_times: bool) -> Curves:
    """The points of `curves` that `others` lacks. MLflow is many times slower on points that it already has."""
    rest = curves | {
        key: curves[key].take(~among(curves[key], others[key], with_times)) for key in curves.keys() & others
    }
    return {key: curve for key, curve in rest.items() if len(curve)}


def send(tracking: Tracking, database: Database | None, run_id: str, series: Curves) -> None:
    with tracking.guarded():
        if database and database.takes_bulk_inserts():
            # In the order of the indexes: SQLite adds a row to the end of one without searching it.
            database.insert(run_id, _batches(dict(sorted(series.items())), _TRANSACTION_POINTS))
            return
    for batch in _batches(series, _REQUEST_POINTS):
        tracking.call(partial(_log, tracking, run_id, batch), done=partial(_arrived, run_id, batch))


def _batches(series: Curves, size: int) -> Iterator[Curves]:
    batch: Curves = {}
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


def _log(tracking: Tracking, run_id: str, batch: Curves, client: Any) -> bool:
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
        client.log_batch(run_id, [entity(*point) for point in points])
    return True


def _arrived(run_id: str, batch: Curves, client: Any) -> bool:
    """Whether each curve's last point is there. If a person has added a later one, only the history tells."""
    latest = {one.key: (one.step, one.timestamp) for one in client.get_run(run_id).data.to_proto().metrics}
    for key, curve in batch.items():
        last = int(curve.steps[-1]), int(milliseconds(curve)[-1])
        if key not in latest or latest[key] < last:
            return False
        if latest[key] > last and last not in (
            (one.step, one.timestamp) for one in client.get_metric_history(run_id, key)
        ):
            return False
    return True
