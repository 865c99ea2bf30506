"""The parent run that stands for a group. It has no mark and no points, and lives as long as it has children."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from logbridge.codecs.mlflow.tags import DESCRIPTION, GROUP, PARENT
from logbridge.model.errors import DestinationError
from logbridge.model.run import Run
from logbridge.writers.base import local_locks, lock_in
from logbridge.writers.mlflow.database import moment
from logbridge.writers.mlflow.entities import parent_tags
from logbridge.writers.mlflow.store import Store


def group_tag(run: Run) -> str:
    """By which the parent of the run's group is found."""
    return hashlib.sha256(run.group_key.encode()).hexdigest()[:32] if run.group and PARENT not in run.tags else ""


@contextmanager
def parent_for(store: Store, experiment_id: str, run: Run, key: str) -> Iterator[str | None]:
    """The id of the parent with this `group_tag`, made if need be. Tag the child inside the block, or it may go."""
    if not key:
        yield None
        return
    with _lock(key):
        found = _first_active(store, experiment_id, GROUP, key)
        tags = parent_tags(run) | {GROUP: key}
        parent_id = found.info.run_id if found else store.create_run(experiment_id, moment(run.start_time), tags)
        if not found or (found.info.end_time or 0) < moment(run.end_time):
            store.tracking.call(lambda client: client.set_terminated(parent_id, "FINISHED", moment(run.end_time)))
        yield parent_id


def remove_if_empty(store: Store, parent_id: str | None) -> None:
    """Delete a parent that logbridge made, unless it has a child left or a person has put something in it."""
    parent = parent_id and store.run(parent_id)
    if not parent or GROUP not in parent.data.tags or parent.info.lifecycle_stage != "active":
        return
    if parent.data.metrics or parent.data.params or parent.data.tags.get(DESCRIPTION):
        return
    with suppress(DestinationError):  # with `--attach none`, artifacts may be out of reach
        if store.artifacts(parent.info.run_id):
            return
    with _lock(parent.data.tags[GROUP]):
        if not _first_active(store, parent.info.experiment_id, PARENT, parent.info.run_id):
            store.delete_run(parent.info.run_id)


def _first_active(store: Store, experiment_id: str, tag: str, value: str) -> Any:
    query = f"tags.`{tag}` = '{value}'"
    return next(
        iter(store.tracking.call(lambda client: client.search_runs([experiment_id], query, max_results=1))), None
    )


def _lock(key: str) -> AbstractContextManager[object]:
    """Apart from the locks of runs, one of which is already held."""
    return lock_in(local_locks() / "groups", key)
