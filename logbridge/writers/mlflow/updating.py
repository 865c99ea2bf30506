"""Brings an MLflow run to a new version, and leaves what people added to it alone."""

from dataclasses import dataclass, field

import numpy as np

from logbridge.codecs.mlflow.ownership import BEING_UPLOADED, INHERITED, Ownership, milliseconds
from logbridge.codecs.mlflow.tags import RECORD, pack, unpack
from logbridge.model.notices import Notice
from logbridge.writers.base import Attachment
from logbridge.writers.mlflow import points
from logbridge.writers.mlflow.database import Curves
from logbridge.writers.mlflow.entities import Entities, added_by_people
from logbridge.writers.mlflow.media import MediaUpdate
from logbridge.writers.mlflow.present import PARTLY, WHOLLY, Present
from logbridge.writers.mlflow.store import Store
from logbridge.writers.placement import free_name


@dataclass(frozen=True)
class Surplus:
    """What logbridge wrote to a run that its new version does not have."""

    points: Curves = field(default_factory=dict)
    params: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    media: list[str] = field(default_factory=list)
    start_time: int | None = None
    """The new one, if it has moved."""

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Update:
    """A version of a run, fitted around what people added to the `present` one.

    It goes to a new run, unless `in_place` is set.
    """

    def __init__(self, store: Store, new: Entities, present: Present | None) -> None:
        self._store, self._new, self.present = store, new, present
        self.in_place: Present | None = None
        self._surplus = Surplus()
        self.notices = [*new.notices]
        self.tags = new.tags | (added_by_people(present.tags, new) if present else {})
        self._their_params = present.their_params if present else {}
        self._their_files = present.their_files if present and new.attachments else []
        self.attachments: list[Attachment] = []
        for attachment in new.attachments:
            self.attachments.append(self._placed(attachment))
        self._media = MediaUpdate(new.media, new.artifacts, [one.name for one in self.attachments], present)
        self.tags |= self._media.tags
        self.notices += self._media.notices
        if clashes := sorted(key for key, text in self._their_params.items() if new.params.get(key, text) != text):
            message = f"the source's value of {', '.join(clashes)}, which a person has set in MLflow"
            self.notices.append(Notice("dropped", message, code="param-set-by-person"))

    def try_in_place(self, present: Present, start_time: int, keep_times: bool) -> None:
        """Set `in_place`, unless that takes deleting something and the store cannot."""
        surplus = Surplus(
            points.not_among(present.own_points, self._new.series, with_times=not keep_times),
            [key for key, text in present.own_params.items() if self._new.params.get(key) != text],
            [name for name in present.own_files if all(one.name != name for one in self.attachments)],
            self._media.surplus(present),
            None if keep_times or present.run.info.start_time == start_time else start_time,
        )
        if not surplus or self._store.can_take_out:
            self.in_place, self._surplus = present, surplus

    def send(self, run_id: str) -> dict[str, str]:
        """Write all but the final record of what is logbridge's. Returns that, as tags."""
        store, new, old, surplus = self._store, self._new, self.in_place, self._surplus
        held = old.own_points if old else {}
        kept = points.not_among(held, surplus.points, with_times=True)
        missing = points.not_among(new.series, kept, with_times=False)
        files = {one.name: one.blob.size for one in self.attachments if one.name not in self._their_files}
        for key, value in unpack(RECORD, old.tags).get("wrote", {}).items() if old else ():
            if key not in self.tags and old and old.tags.get(key) == value:
                store.delete_tag(run_id, key)
        # Whatever is there after a crash must be known as logbridge's, so the record first covers both versions.
        indexed = PARTLY if self._media or surplus.media else None
        both = dict.fromkeys([*files, *surplus.files], BEING_UPLOADED)
        store.log(run_id, self.tags | self._record([held, missing], {*new.params, *surplus.params}, both, {}, indexed))
        if surplus and store.database:
            store.database.take_out(run_id, surplus.points, surplus.params, surplus.start_time)
        if params := {key: text for key, text in new.params.items() if key not in self._their_params}:
            store.log(run_id, {}, params)
        points.send(store.tracking, store.database, run_id, missing)
        for name in surplus.files:
            store.delete_artifact(run_id, name)
        for attachment in self.attachments:
            store.put(run_id, attachment.name, attachment.blob)
        self._media.send(store, run_id, old)
        lengths = {key: len(curve) for key, curve in new.series.items()}
        return self._record([kept, missing], {*new.params}, files, lengths, WHOLLY if self._media else None)

    def _placed(self, attachment: Attachment) -> Attachment:
        """Where a person's file has its name, an attachment takes a number."""
        if not self.present or attachment.name not in self._their_files or self.present.holds_start_of(attachment):
            return attachment
        taken = {*self._their_files, *(one.name for one in (*self._new.attachments, *self.attachments))}
        name = free_name(attachment.name, taken.__contains__)
        message = f"the attached {attachment.name} to {name}: the run has another file of that name"
        self.notices.append(Notice("renamed", message, code="refused-names"))
        return Attachment(name, attachment.blob)

    def _record(
        self,
        curves: list[Curves],
        params: set[str],
        files: dict[str, int],
        lengths: dict[str, int],
        indexed: str | None,
    ) -> dict[str, str]:
        bounds: dict[str, list[int]] = {}
        for key, curve in (pair for some in curves for pair in some.items()):
            last = [int(curve.steps[-1]), int(milliseconds(curve).max())]
            bounds[key] = list(map(max, bounds.get(key, last), last))
        theirs = points_within(bounds, self.present.their_points) if self.present else {}
        files = files | dict.fromkeys(self.present.inherited_files if self.present else (), INHERITED)
        yielded = {key: text for key, text in self._new.params.items() if key in self._their_params}
        ownership = Ownership(bounds, theirs, sorted(params), yielded, files, lengths)
        return pack(RECORD, self._new.record | {"own": ownership.to_json()} | ({"indexed": indexed} if indexed else {}))


def points_within(bounds: dict[str, list[int]], *theirs: Curves) -> dict[str, list[list[int]]]:
    """The points of people's that the bounds alone would take for logbridge's."""
    found: dict[str, list[list[int]]] = {}
    for key, curve in (pair for some in theirs for pair in some.items() if pair[0] in bounds):
        places = np.column_stack([curve.steps, milliseconds(curve)])
        found[key] = found.get(key, []) + places[(places <= bounds[key]).all(axis=1)].tolist()
    return {key: places for key, places in found.items() if places}
