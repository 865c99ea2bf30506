"""What an MLflow run holds at present, sorted into what logbridge wrote and what people added."""

from collections.abc import Collection
from functools import cached_property
from itertools import combinations, islice
from pathlib import PurePath
from typing import Any

from logbridge.codecs.mlflow.ownership import Ownership
from logbridge.codecs.mlflow.tags import MARK, RECORD, param_value, unpack
from logbridge.model.digests import digest
from logbridge.writers.base import Attachment
from logbridge.writers.mlflow.database import Curves
from logbridge.writers.mlflow.points import stored_curve
from logbridge.writers.mlflow.store import Store

_MOST_GUESSES = 5000


class Present:
    """`run` is MLflow's own object. `params` and `attachments` are those of the version that is about to be written."""

    def __init__(
        self, store: Store, run: Any, params: Collection[str] = (), attachments: Collection[Attachment] = ()
    ) -> None:
        self._store, self._new_params, self._new_attachments = store, params, attachments
        self.run, self.id, self.tags = run, str(run.info.run_id), dict(run.data.tags)
        self.ownership = Ownership.of(self.tags)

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
        return self._store.artifacts(self.id)

    @cached_property
    def own_files(self) -> dict[str, int]:
        """An attachment that a person has overwritten is theirs."""
        if (sizes := self.ownership.files) is not None:
            return {
                name: self.files[name]
                for name, size in sizes.items()
                if size in (self.files.get(name), -1) and name in self.files
            }
        if unpack(MARK, self.tags).get("length") == "0":  # the run had no file to attach
            return {}
        # Release 0.1 attached the run's source, and other text files that can only have grown since.
        source = PurePath(self.tags.get("mlflow.source.name", "")).name
        longest = {one.name: len(one.content) for one in self._new_attachments}
        return {name: size for name, size in self.files.items() if name == source or 0 <= size <= longest.get(name, -1)}

    @property
    def their_files(self) -> list[str]:
        return [name for name in self.files if name not in self.own_files]

    @cached_property
    def _points(self) -> tuple[Curves, Curves]:
        own: Curves = {}
        theirs: Curves = {}
        for key in self.run.data.metrics:
            curve = stored_curve(self._store.tracking, self._store.database, self.id, key)
            is_own = self.ownership.own_points(key, curve)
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
