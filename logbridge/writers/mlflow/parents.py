"""The parent run that stands for a group. It has no mark and no points, and lives as long as it has children.

Runs that had a parent in their source are nested under its copy. Such a run stands in for that while there is none.
"""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from logbridge.codecs.mlflow.tags import DESCRIPTION, GROUP, HEADS, NAME, PARENT
from logbridge.model.errors import DestinationError
from logbridge.model.origin import IS_PARENT_TAG, ORIGIN_TAG, PARENT_TAG
from logbridge.model.run import Run
from logbridge.writers.base import local_locks, lock_in
from logbridge.writers.mlflow.database import moment
from logbridge.writers.mlflow.entities import parent_tags
from logbridge.writers.mlflow.handing_over import hand_over_children
from logbridge.writers.mlflow.store import Store


def group_tag(run: Run) -> str:
    """By which the run's parent is found."""
    if PARENT in run.tags:
        return ""
    if PARENT_TAG in run.tags:
        return _hashed(run.tags[PARENT_TAG])
    return _hashed(run.group_key) if run.group and not heads_tag(run) else ""


def heads_tag(run: Run) -> str:
    """The `group_tag` of the runs that were nested under this one in its source."""
    return _hashed(run.tags[ORIGIN_TAG]) if IS_PARENT_TAG in run.tags and ORIGIN_TAG in run.tags else ""


@contextmanager
def parent_for(store: Store, experiment_id: str, run: Run, key: str) -> Iterator[str | None]:
    """The id of the parent with this `group_tag`, made if need be. Tag the child inside the block, or it may go."""
    if not key:
        yield None
        return
    with _lock(key):
        if PARENT_TAG in run.tags and (copy := _first_active(store, experiment_id, HEADS, key)):
            yield copy.info.run_id
            return
        found = _first_active(store, experiment_id, GROUP, key)
        tags = parent_tags(run) | {GROUP: key}
        parent_id = found.info.run_id if found else store.create_run(experiment_id, moment(run.start_time), tags)
        if not found or (found.info.end_time or 0) < moment(run.end_time):
            store.tracking.call(lambda client: client.set_terminated(parent_id, "FINISHED", moment(run.end_time)))
        yield parent_id


def adopt(store: Store, experiment_id: str, run_id: str, key: str) -> None:
    """Give a run the children that were written before it. `key` is its `heads_tag`."""
    with _lock(key):
        if stand_in := _first_active(store, experiment_id, GROUP, key):
            hand_over_children(store, stand_in.info.run_id, run_id)
    remove_if_empty(store, stand_in and stand_in.info.run_id)


def give_up_children(store: Store, run: Any) -> None:
    """Before the copy of a source's parent is removed, a run is made to stand in for it again."""
    info, key = run.info, run.data.tags.get(HEADS)
    if key and _first_active(store, info.experiment_id, PARENT, info.run_id):
        stand_in = store.create_run(info.experiment_id, info.start_time, {NAME: info.run_name, GROUP: key})
        store.tracking.call(lambda client: client.set_terminated(stand_in, "FINISHED", info.end_time))
        hand_over_children(store, info.run_id, stand_in)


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


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _first_active(store: Store, experiment_id: str, tag: str, value: str) -> Any:
    query = f"tags.`{tag}` = '{value}'"
    return next(
        iter(store.tracking.call(lambda client: client.search_runs([experiment_id], query, max_results=1))), None
    )


def _lock(key: str) -> AbstractContextManager[object]:
    """Apart from the locks of runs, one of which is already held."""
    return lock_in(local_locks() / "groups", key)
