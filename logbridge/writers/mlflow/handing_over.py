"""Copies what people added to an MLflow run to the run that takes its place.

Where the heir has another value under a name already, the copy gets a number: `2-dataset`.
"""

from contextlib import suppress
from dataclasses import replace

from logbridge.codecs.mlflow.tags import DESCRIPTION, NAME, OWN, PARENT, RECORD, pack, unpack
from logbridge.model.errors import DestinationError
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
    theirs = unpack(RECORD, heir.tags).get("wrote", {})
    is_free = {key for key in tags if key == DESCRIPTION or heir.tags.get(key) == theirs.get(key)}
    tags = _placed(tags, {key: value for key, value in heir.tags.items() if key not in is_free}, (NAME, PARENT))
    if tags:
        store.log(heir.id, tags)


def hand_over_data(store: Store, giver: Present, heir: Present, may_lack_artifacts: bool) -> None:
    """Params, points, artifacts, data sets and child runs."""
    missing = points.not_among(giver.their_points, heir.their_points, with_times=True)
    ownership = replace(heir.ownership, their_points=points_within(heir.ownership.curves, heir.their_points, missing))
    record = unpack(RECORD, heir.tags) | ({} if ownership.outline else {"own": ownership.to_json()})
    store.log(heir.id, pack(RECORD, record), _placed(giver.their_params, heir.run.data.params))
    points.send(store.tracking, store.database, heir.id, missing)
    with suppress(*[DestinationError] * may_lack_artifacts):
        for name in giver.their_files:
            with store.downloaded(giver.id, name) as path:
                is_copy = name in heir.their_files and heir.files[name] == giver.files[name]
                free = name if is_copy else free_name(name, heir.files.__contains__)
                store.upload(heir.id, path if free == name else path.rename(path.with_name(free)))
    if datasets := getattr(giver.run.inputs, "dataset_inputs", None):
        store.tracking.call(lambda client: client.log_inputs(heir.id, datasets))
    for child in store.search(PARENT, giver.id):
        if child.info.lifecycle_stage == "active":
            store.log(child.info.run_id, {PARENT: heir.id})


def _placed(given: dict[str, str], taken: dict[str, str], single: tuple[str, ...] = ()) -> dict[str, str]:
    """Each pair under a key that is free or has that very value. The keys in `single` take no number."""
    placed = {}
    for key, value in given.items():
        clashing = {name for name, other in taken.items() if other != value}
        if (free := free_name(key, clashing.__contains__)) not in taken and (free == key or key not in single):
            placed[free] = value
    return placed
