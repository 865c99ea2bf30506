"""Copies what people added to an MLflow run to the run that takes its place.

Where the heir has another value under a name already, the copy gets a number: `2-dataset`.
"""

import filecmp
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from logbridge.codecs.mlflow.media import LOGGED_ARTIFACTS, table_paths, tables_tag
from logbridge.codecs.mlflow.tags import DESCRIPTION, NAME, OWN, PARENT, RECORD, TAG_LENGTH, pack, unpack
from logbridge.model.blobs import Blob
from logbridge.writers.mlflow import points
from logbridge.writers.mlflow.present import Present
from logbridge.writers.mlflow.store import Store
from logbridge.writers.mlflow.updating import points_within
from logbridge.writers.placement import free_name


def hand_over_tags(store: Store, giver: Present, heir: Present) -> None:
    wrote = unpack(RECORD, giver.tags).get("wrote", giver.tags)
    tags = {key: value for key, value in giver.tags.items() if not key.startswith(OWN) and wrote.get(key) != value}
    if words := tags.pop(DESCRIPTION, "").replace(wrote.get(DESCRIPTION, ""), "").strip():
        described = heir.tags.get(DESCRIPTION, "")
        tags[DESCRIPTION] = described if words in described else f"{words}\n\n{described}".strip()
    if tables := [path for path in table_paths(tags.pop(LOGGED_ARTIFACTS, "")) if path not in giver.own_media]:
        listed = tables_tag([*dict.fromkeys(table_paths(heir.tags.get(LOGGED_ARTIFACTS, "")) + tables)])
        store.log(heir.id, {LOGGED_ARTIFACTS: listed} if len(listed) <= TAG_LENGTH else {})
    theirs = unpack(RECORD, heir.tags).get("wrote", {})
    is_free = {key for key in tags if key == DESCRIPTION or heir.tags.get(key) == theirs.get(key)}
    tags = _placed(tags, {key: value for key, value in heir.tags.items() if key not in is_free}, (NAME, PARENT))
    if tags:
        store.log(heir.id, tags)


def hand_over_data(store: Store, giver: Present, heir: Present, skipped_files: Collection[str] = ()) -> None:
    """Params, points, artifacts and data sets."""
    missing = points.not_among(giver.their_points, heir.their_points, with_times=True)
    ownership = replace(heir.ownership, their_points=points_within(heir.ownership.curves, heir.their_points, missing))
    record = unpack(RECORD, heir.tags) | ({} if ownership.outline else {"own": ownership.to_json()})
    store.log(heir.id, pack(RECORD, record), _placed(giver.their_params, heir.run.data.params))
    points.send(store.tracking, store.database, heir.id, missing)
    taken = {*heir.files}
    for name in (name for name in giver.their_files if name not in skipped_files):
        if "/" in name:
            _hand_over_inner_file(store, giver.all_files[name], heir, name)
            continue
        with store.downloaded(giver.id, name) as path:
            free = free_name(name, lambda one: one in taken and not _has_copy(store, heir, one, path))
            if free not in taken:
                store.upload(heir.id, path.rename(path.with_name(free)))
                taken.add(free)
    if datasets := getattr(getattr(giver.run, "inputs", None), "dataset_inputs", None):  # from MLflow 2.4
        store.tracking.call(lambda client: client.log_inputs(heir.id, datasets))


def hand_over_children(store: Store, giver_id: str, heir_id: str) -> None:
    for child in store.search(PARENT, giver_id):
        if child.info.lifecycle_stage == "active" and child.info.run_id != heir_id:
            store.log(child.info.run_id, {PARENT: heir_id})


def _hand_over_inner_file(store: Store, content: Blob, heir: Present, path: str) -> None:
    folder, _, name = path.rpartition("/")
    free = free_name(name, lambda one: heir.all_files.get(f"{folder}/{one}", content) != content)
    if f"{folder}/{free}" not in heir.all_files:
        store.put(heir.id, f"{folder}/{free}", content)


def _has_copy(store: Store, run: Present, name: str, path: Path) -> bool:
    """Whether the run's artifact `name` has all that is in a file or folder."""
    if run.files.get(name) != (-1 if path.is_dir() else path.stat().st_size):
        return False
    with store.downloaded(run.id, name) as held:
        pairs = ((one, held / one.relative_to(path)) for one in (path, *path.rglob("*")) if one.is_file())
        return all(other.is_file() and filecmp.cmp(one, other, shallow=False) for one, other in pairs)


def _placed(given: dict[str, str], taken: dict[str, str], single: tuple[str, ...] = ()) -> dict[str, str]:
    """Each pair under a key that is free or has that very value. The keys in `single` take no number."""
    placed = {}
    for key, value in given.items():
        clashing = {name for name, other in taken.items() if other != value}
        if (free := free_name(key, clashing.__contains__)) not in taken and (free == key or key not in single):
            placed[free] = value
    return placed
