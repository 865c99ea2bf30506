"""Adds points to a running MLflow run."""

import sys
from dataclasses import replace

from logbridge.codecs.mlflow.ownership import Ownership
from logbridge.codecs.mlflow.tags import MARK, RECORD, pack, unpack
from logbridge.writers.mlflow import points
from logbridge.writers.mlflow.database import Curves
from logbridge.writers.mlflow.entities import valid_key
from logbridge.writers.mlflow.store import Store

_UNBOUNDED = [sys.maxsize, sys.maxsize]


def append_points(store: Store, run_id: str, mark: dict[str, str], curves: Curves) -> bool:
    """False if someone else has changed the run, or a new curve needs another name."""
    found = store.run(run_id)
    if not found or found.info.lifecycle_stage != "active" or unpack(MARK, found.data.tags) != mark:
        return False
    record, own = unpack(RECORD, found.data.tags), Ownership.of(found.data.tags)
    keys = {name: key for key, name in record["curves"].items()}
    new = [name for name in curves if keys.get(name, name) not in own.curves or name in record["curves"]]
    if any(valid_key(name, colons=False) != name or name in found.data.metrics for name in new):
        return False
    if own.lengths or new:  # from now on, whatever comes to the end of one of its curves is logbridge's
        own = replace(own, curves=dict.fromkeys([*own.curves, *new], _UNBOUNDED), lengths={})
        store.log(run_id, pack(RECORD, record | {"own": own.to_json()}))
    points.send(store.tracking, store.database, run_id, {keys.get(name, name): one for name, one in curves.items()})
    return True
