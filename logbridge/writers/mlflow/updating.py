"""Brings an MLflow run to a new version, and leaves what people added to it alone."""

from dataclasses import dataclass, replace

import numpy as np

from logbridge.codecs.mlflow.ownership import Ownership, milliseconds
from logbridge.codecs.mlflow.tags import RECORD, pack, unpack
from logbridge.model.notices import Notice
from logbridge.writers.mlflow import points
from logbridge.writers.mlflow.database import Curves
from logbridge.writers.mlflow.entities import Entities, added_by_people
from logbridge.writers.mlflow.present import Present
from logbridge.writers.mlflow.store import Store
from logbridge.writers.placement import free_name

_BEING_UPLOADED = -1  # in place of an attachment's size


@dataclass(frozen=True)
class Surplus:
    """What logbridge wrote to a run that its new version does not have."""

    points: Curves
    params: list[str]
    files: list[str]
    start_time: int | None
    """The new one, if it has moved."""

    @classmethod
    def of(cls, present: Present, new: Entities, start_time: int, keep_times: bool) -> "Surplus":
        return cls(
            points.not_among(present.own_points, new.series, with_times=not keep_times),
            [key for key, text in present.own_params.items() if new.params.get(key) != text],
            [name for name in present.own_files if all(one.name != name for one in new.attachments)],
            None if keep_times or present.run.info.start_time == start_time else start_time,
        )

    @property
    def is_empty(self) -> bool:
        return not (self.points or self.params or self.files or self.start_time)


def fill(store: Store, run_id: str, new: Entities, present: Present | None, surplus: Surplus | None) -> list[Notice]:
    """Send the new version to a run. With `surplus`, that run is `present`; without, it takes over from `present`."""
    new, notices = _beside_peoples(new, present) if present else (new, [])
    held = present.own_points if present and surplus else {}
    kept = points.not_among(held, surplus.points, with_times=True) if surplus else {}
    missing = points.not_among(new.series, kept, with_times=False)
    params = {key: text for key, text in new.params.items() if not (present and key in present.their_params)}
    files = {one.name: len(one.content) for one in new.attachments}
    after = _ownership([kept, missing], list(new.params), files, present)
    # Whatever is there after a crash must be known as logbridge's, so the record first covers both versions.
    during = after
    if present and surplus:
        both = dict.fromkeys([*present.own_files, *files], _BEING_UPLOADED)
        during = _ownership([held, missing], [*{*new.params, *present.own_params}], both, present)
        for key, value in unpack(RECORD, present.tags).get("wrote", {}).items():
            if key not in new.tags and present.tags.get(key) == value:
                store.delete_tag(run_id, key)
    tags = new.tags | (added_by_people(present.tags, new) if present else {})
    store.log(run_id, tags | pack(RECORD, new.record | {"own": during.to_json()}))
    if surplus and not surplus.is_empty and store.database:
        store.database.take_out(run_id, surplus.points, surplus.params, surplus.start_time)
    if params:
        store.log(run_id, {}, params)
    points.send(store.tracking, store.database, run_id, missing)
    for name in surplus.files if surplus else ():
        store.delete_artifact(run_id, name)
    for attachment in new.attachments:
        store.attach(run_id, attachment)
    if during != after:
        store.log(run_id, pack(RECORD, new.record | {"own": after.to_json()}))
    return notices


def _beside_peoples(new: Entities, present: Present) -> tuple[Entities, list[Notice]]:
    """Where a person has used a name first, their param stays, and an attachment takes a number."""
    theirs = present.their_files if new.attachments else []
    attachments = [replace(one, name=free_name(one.name, theirs.__contains__)) for one in new.attachments]
    clashes = [key for key, text in present.their_params.items() if new.params.get(key, text) != text]
    message = f"the source's value of {', '.join(clashes)}, which a person has set in MLflow"
    return replace(new, attachments=attachments), [Notice("dropped", message, code="param-set-by-person")] * bool(
        clashes
    )


def _ownership(curves: list[Curves], params: list[str], files: dict[str, int], present: Present | None) -> Ownership:
    bounds: dict[str, list[int]] = {}
    for key, curve in (pair for some in curves for pair in some.items()):
        last = [int(curve.steps[-1]), int(milliseconds(curve).max())]
        bounds[key] = list(map(max, bounds.get(key, last), last))
    if not present:
        return Ownership(bounds, {}, sorted(params), [], files)
    their_params = sorted(present.their_params.keys() & params)
    return Ownership(bounds, points_within(bounds, present.their_points), sorted(params), their_params, files)


def points_within(bounds: dict[str, list[int]], *theirs: Curves) -> dict[str, list[list[int]]]:
    """The points of people's that the bounds alone would take for logbridge's."""
    found: dict[str, list[list[int]]] = {}
    for key, curve in (pair for some in theirs for pair in some.items() if pair[0] in bounds):
        places = np.column_stack([curve.steps, milliseconds(curve)])
        found[key] = found.get(key, []) + places[(places <= bounds[key]).all(axis=1)].tolist()
    return {key: places for key, places in found.items() if places}
