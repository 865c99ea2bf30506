"""What an MLflow run holds at present, sorted into what logbridge wrote and what people added."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from itertools import combinations, islice
from typing import Any

from logbridge.codecs.mlflow.ownership import BEING_UPLOADED, INHERITED, Ownership
from logbridge.codecs.mlflow.tags import MARK, PARENT, RECORD, param_value, unpack
from logbridge.model.blobs import Blob, begins_with, spooled
from logbridge.model.digests import digest
from logbridge.model.errors import DestinationError
from logbridge.model.events import Event
from logbridge.model.media_index import INDEX, index_events
from logbridge.writers.base import Attachment
from logbridge.writers.mlflow.database import Curves
from logbridge.writers.mlflow.points import among, stored_curve
from logbridge.writers.mlflow.store import Store

PARTLY, WHOLLY = "partly", "wholly"
"""The record's `indexed`: whether all the files that the index lists have been uploaded."""
_MOST_GUESSES = 5000
_BYTES_COMPARED = 2**20  # a long log is attached without its middle


class Present:
    """`run` is MLflow's own object. Where its record leaves doubt, the next version's `curves` and `params` help."""

    def __init__(
        self, store: Store, run: Any, needs_files: bool, curves: Curves | None = None, params: Collection[str] = ()
    ) -> None:
        self._store, self._needs_files, self._new_curves, self._new_params = store, needs_files, curves or {}, params
        self.run, self.id, self.tags = run, str(run.info.run_id), dict(run.data.tags)
        self.parent_id: str | None = self.tags.get(PARENT)
        self.ownership = Ownership.of(self.tags)
        self._indexed = unpack(RECORD, self.tags).get("indexed")

    @property
    def own_points(self) -> Curves:
        return self._points[0]

    @property
    def their_points(self) -> Curves:
        return self._points[1]

    @property
    def own_params(self) -> dict[str, str]:
        return {key: text for key, text in self.run.data.params.items() if key not in self.their_params}

    @cached_property
    def their_params(self) -> dict[str, str]:
        stored, own = self.run.data.params, self.ownership
        keys = self._guess_their_params() if own.params is None else (stored.keys() - own.params) | {*own.their_params}
        return {key: stored[key] for key in keys if key in stored}

    @cached_property
    def files(self) -> dict[str, int]:
        with suppress(*[] if self._needs_files else [DestinationError]):
            return self._store.artifacts(self.id)
        return {}

    @cached_property
    def own_files(self) -> list[str]:
        """An attachment that a person has overwritten is theirs."""
        if (sizes := self.ownership.files) is not None:
            return [name for name in sizes if name in self.files and sizes[name] in (self.files[name], BEING_UPLOADED)]
        # Release 0.1 kept no list, so only the run's source is known.
        source, length = self.tags.get("mlflow.source.name", ""), unpack(MARK, self.tags).get("length")
        return [name for name, size in self.files.items() if name in source and str(size) == length]

    @property
    def their_files(self) -> list[str]:
        """At the top of its artifacts; but in a folder that logbridge wrote to as well, each file by its path."""
        shared = {path.partition("/")[0] for path in self.own_media} | ({INDEX} if self.is_indexed else set())
        inside = [path for path in self.all_files if path.partition("/")[0] in shared] if shared else []
        theirs = [name for name in self.files if name not in shared] + [
            one for one in inside if one not in self.own_media
        ]
        return [name for name in theirs if name not in self.own_files and not (self.is_indexed and name == INDEX)]

    @cached_property
    def all_files(self) -> dict[str, Blob]:
        return self._store.blobs(self.id)

    @property
    def is_indexed(self) -> bool:
        return bool(self._indexed)

    @cached_property
    def own_media(self) -> dict[str, Event]:
        """The files of its media and artifacts, but for those that a person has overwritten, with their events."""
        events = index_events(self.all_files.get(INDEX)) if self.is_indexed else []
        return {
            event["path"]: event
            for event in events
            if (file := self.all_files.get(event["path"]))
            and (self._indexed != WHOLLY or "offset" in event or file.size == event.get("size"))
        }

    @property
    def whole_media(self) -> dict[str, str]:
        """The digests of those that need not be uploaded again."""
        events = self.own_media.items() if self._indexed == WHOLLY else ()
        return {path: event.get("sha256", "") for path, event in events if "offset" not in event}

    @property
    def inherited_files(self) -> list[str]:
        sizes = self.ownership.files
        return self.their_files if sizes is None else [name for name in sizes if sizes[name] == INHERITED]

    def content(self, name: str) -> Blob:
        """A copy, since the file may be overwritten before it is used."""
        with self._store.downloaded(self.id, name) as path:
            return spooled(Blob.of(path).blocks())

    def holds_start_of(self, attachment: Attachment) -> bool:
        """Whether an inherited file is the attachment as it once was, so that overwriting it loses nothing."""
        name, content = attachment.name, attachment.blob
        is_short = name in self.inherited_files and 0 < 0.99 * self.files[name] <= content.size
        return is_short and begins_with(content, self.content(name)[:_BYTES_COMPARED])

    @cached_property
    def _points(self) -> tuple[Curves, Curves]:
        own: Curves = {}
        theirs: Curves = {}
        for key in self.run.data.metrics:
            curve, new = stored_curve(self._store.tracking, self._store.database, self.id, key), self._new_curves
            is_own = self.ownership.own_points(key, curve, among(curve, new[key], False) if key in new else None)
            own |= {key: curve.take(is_own)} if is_own.any() else {}
            theirs |= {} if is_own.all() else {key: curve.take(~is_own)}
        return own, theirs

    def _guess_their_params(self) -> set[str]:
        """Release 0.1 kept only a hash of its params. Look for a few whose absence gives that hash; else keep all."""
        record, wanted = unpack(RECORD, self.tags), unpack(MARK, self.tags).get("params")
        names, values, stored = record.get("params", {}), record.get("values", {}), self.run.data.params
        params = sorted((names.get(key, key), key, values.get(key, param_value(text))) for key, text in stored.items())
        doubtful = [key for key in stored if key not in self._new_params]
        guesses = (some for size in range(len(doubtful) + 1) for some in combinations(doubtful, size))
        for some in islice(guesses, _MOST_GUESSES if doubtful else 0):
            if digest([(name, value) for name, key, value in params if key not in some]) == wanted:
                return set(some)
        return set(doubtful)
