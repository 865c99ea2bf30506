"""Runs in an MLflow store: a local SQLite database, a tracking server, or whatever else MLflow's client opens."""

import hashlib
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from logbridge.codecs.mlflow.addresses import Address, is_server, run_location
from logbridge.codecs.mlflow.ownership import milliseconds
from logbridge.codecs.mlflow.tags import MARK, NAME, OWN, PARENT, pack, unclamped, unpack
from logbridge.model.errors import DestinationError
from logbridge.model.notices import Notice
from logbridge.model.origin import PROJECT_TAG, TIME_TAG, origin_id
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.writers.base import Attachment, Stored, Writer, related_values
from logbridge.writers.mlflow.database import moment
from logbridge.writers.mlflow.entities import Entities, added_by_people, entities_of
from logbridge.writers.mlflow.handing_over import hand_over_data, hand_over_tags
from logbridge.writers.mlflow.parents import parent_for, remove_if_empty
from logbridge.writers.mlflow.present import Present
from logbridge.writers.mlflow.store import Store
from logbridge.writers.mlflow.updating import Surplus, fill

_STATE = OWN + "state"
_WRITING, _COMPLETE, _REMOVED = "writing", "complete", "removed"
_FIRST_VIEW = "MLflow's UI opens in its GenAI view; runs are under Model training"
_MOST_INDEXED = 64
_STATUSES = {"failed": "FAILED", "incomplete": "KILLED"}


class MlflowWriter(Writer):
    """A run is changed in place, so that it keeps its id.

    A server cannot delete a point or a param. There, a change that needs it makes a new run, which takes over what
    people added to the old one.
    """

    description = "MLflow runs, in a local SQLite database or on a tracking server"
    searches = True

    @cached_property
    def _store(self) -> Store:
        return Store(self.options)

    @property
    def shared(self) -> bool:
        return not (self._store.database or self._store.folder)

    def check(self) -> None:
        self._store.check(self.dry_run)

    def tracks(self, run: Run) -> bool:
        run_id = origin_id(run, "mlflow")
        return bool(run_id and self._store.run(run_id))

    def stored(self, run_id: str | None = None) -> list[Stored]:
        return self._found(_STATE, None) if run_id is None else self._with("id", run_id)

    def related(self, mark: dict[str, str]) -> set[str]:
        return {one.mark["id"] for field, value in related_values(mark) for one in self._with(field, value)}

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        # Estimated times shift with a log's length, which must not cost an interrupted extension its id.
        return self._put(
            run, mark, attachments, replaces, bool(replaces and not replaces.complete and TIME_TAG in run.tags)
        )

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        return self._put(run, mark, attachments, stored, keep_times=True)

    def own_location(self, stored: Stored) -> str:
        return f"{stored.location}&written_by=logbridge"

    def attachments(self, stored: Stored) -> list[Attachment]:
        found, attachments = self._store.run(_run_id(stored)), []
        with suppress(*[DestinationError] * self._may_lack_artifacts):
            for name in Present(self._store, found).own_files if found else ():
                with self._store.downloaded(found.info.run_id, name) as path:
                    attachments.append(Attachment(name, path.read_bytes()))
        return attachments

    def hand_over(self, stored: Stored, heir: Stored) -> None:
        store = self._store
        with store.writing():
            giver, taker = (store.run(_run_id(one)) for one in (stored, heir))
            if giver and taker:
                hand_over_tags(store, Present(store, giver), Present(store, taker))
                hand_over_data(store, Present(store, giver), Present(store, taker), self._may_lack_artifacts)

    def revive(self, stored: Stored) -> Stored | None:
        with self._store.writing():
            found = self._store.run(_run_id(stored))
            if not found or found.info.lifecycle_stage != "deleted" or found.data.tags.get(_STATE) != _REMOVED:
                return None
            self._store.tracking.call(lambda client: client.restore_run(found.info.run_id))
        return stored

    def update_mark(self, stored: Stored, mark: dict[str, str]) -> None:
        with self._store.writing():
            self._store.log(_run_id(stored), _mark_tags(mark))

    def remove(self, stored: Stored) -> None:
        with self._store.writing():
            found = self._store.run(_run_id(stored))
            if found and found.info.lifecycle_stage == "active":
                self._remove(found.info.run_id, _parent_of(found))

    def as_stored(self, run: Run) -> Run:
        series = {name: Series(s.steps, unclamped(s.values), milliseconds(s) / 1000) for name, s in run.series.items()}
        return replace(run, series=series)

    def open_command(self, written: list[Stored]) -> str:
        uri = self._store.uri
        if is_server(uri):
            found = written and self._store.run(_run_id(written[-1]))
            route = f"/#/experiments/{found.info.experiment_id}/runs?workflowType=machine_learning" if found else ""
            return shlex.join(["python", "-m", "webbrowser", uri.rstrip("/") + route])
        command = shlex.join(["mlflow", "ui", "--backend-store-uri", uri])
        return command if find_spec("flask") and shutil.which("mlflow") else f"pip install mlflow && {command}"

    @property
    def _may_lack_artifacts(self) -> bool:
        return self.options.attach == "none"

    def _with(self, field: str, value: str) -> list[Stored]:
        # A run keeps the index tags of its earlier marks.
        return [one for one in self._found(*_index_tag(field, value)) if (field, value) in _indexed(one.mark)]

    def _found(self, tag: str, value: str | None) -> list[Stored]:
        found = []
        for run in self._store.search(tag, value):
            tags, deleted = run.data.tags, run.info.lifecycle_stage == "deleted"
            complete = tags.get(_STATE) == _COMPLETE
            # What is deleted without having been complete is logbridge's own doing, or a person's tidying up.
            if (mark := unpack(MARK, tags)) and (complete or not deleted):
                location = run_location(self._store.uri, run.info.run_id)
                found.append(Stored(location, run.info.run_name, mark, complete, deleted))
        return found

    def _put(
        self, run: Run, mark: dict[str, str], attachments: list[Attachment], old: Stored | None, keep_times: bool
    ) -> Stored:
        store, is_first = self._store, not self._store.exists()
        with store.writing():
            found: Any = store.run(_run_id(old)) if old else None
            # A run stays in its experiment unless another is asked for.
            stays = found and old and mark.get("labels") == old.mark.get("labels")
            experiment_id = (found.info if stays else store.experiment(run.tags.get(PROJECT_TAG))).experiment_id
            with parent_for(store, experiment_id, run) as parent_id:
                new = entities_of(run, attachments, parent_id)
                present = Present(store, found, new.params, new.attachments) if found else None
                is_here = present and found.info.experiment_id == experiment_id
                surplus = Surplus.of(present, new, moment(run.start_time), keep_times) if present and is_here else None
                if present and surplus and (surplus.is_empty or store.can_take_out):
                    run_id = present.id
                    store.log(run_id, _opening_tags(new))
                else:
                    tags = _mark_tags(mark) | _opening_tags(new) | {NAME: new.tags[NAME]}
                    run_id, surplus = store.create_run(experiment_id, moment(run.start_time), tags), None
            with nullcontext() if surplus else self._removed_on_failure(run_id, parent_id):
                notices = [*new.notices, *fill(store, run_id, new, present, surplus)]
                if present and not surplus:
                    hand_over_data(store, present, Present(store, store.run(run_id)), self._may_lack_artifacts)
                status, end = _STATUSES.get(run.status, "FINISHED"), moment(run.end_time)
                store.tracking.call(lambda client: client.set_terminated(run_id, status, end))
                store.log(run_id, _mark_tags(mark) | {_STATE: _COMPLETE})
            if present and not surplus:
                self._remove(present.id, _parent_of(found))
            elif present and _parent_of(found) != parent_id:
                remove_if_empty(store, _parent_of(found))
        notices += [Notice("info", _FIRST_VIEW, code="mlflow-view")] * is_first
        name = (new.tags | added_by_people(present.tags if present else {}, new))[NAME]
        return Stored(run_location(store.uri, run_id), name, mark, notices=notices)

    @contextmanager
    def _removed_on_failure(self, run_id: str, parent_id: str | None) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with suppress(DestinationError):  # the next import finds it half-written
                self._remove(run_id, parent_id)
            raise

    def _remove(self, run_id: str, parent_id: str | None) -> None:
        self._store.log(run_id, {_STATE: _REMOVED})
        self._store.delete_run(run_id)
        remove_if_empty(self._store, parent_id)


def _opening_tags(new: Entities) -> dict[str, str]:
    return {_STATE: _WRITING} | ({PARENT: new.tags[PARENT]} if PARENT in new.tags else {})


def _parent_of(stored_run: Any) -> str | None:
    parent_id: str | None = stored_run.data.tags.get(PARENT)
    return parent_id


def _mark_tags(mark: dict[str, str]) -> dict[str, str]:
    return pack(MARK, mark) | dict(_index_tag(*pair) for pair in _indexed(mark)[-_MOST_INDEXED:])


def _indexed(mark: dict[str, str]) -> list[tuple[str, str]]:
    return [*related_values(mark), ("id", mark["id"])]


def _index_tag(field: str, value: str) -> tuple[str, str]:
    """The tag by which a field of the mark is searched for.

    The value is hashed because any text may be an id. The key holds part of the hash because MLflow indexes only keys.
    """
    digest = hashlib.sha256(value.encode()).hexdigest()
    return f"{OWN}{field}.{digest[:2]}", digest[:32]


def _run_id(stored: Stored) -> str:
    return Address.parse(stored.location).run or ""
