"""Runs in an MLflow store: a local SQLite database, a tracking server, or whatever else MLflow's client opens."""

import hashlib
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from logbridge.codecs.mlflow.addresses import Address, is_server, run_location
from logbridge.codecs.mlflow.tags import NAME, OWN, PARENT, RECORD, pack, unclamped, unpack
from logbridge.model.errors import DestinationError
from logbridge.model.notices import Notice
from logbridge.model.origin import PROJECT_TAG, origin_id
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.writers.base import RELATED_BY, Attachment, Stored, Writer
from logbridge.writers.mlflow import points
from logbridge.writers.mlflow.database import milliseconds, moment
from logbridge.writers.mlflow.layout import Layout, added_by_people, layout
from logbridge.writers.mlflow.parents import parent_for, remove_if_empty
from logbridge.writers.mlflow.store import Store

_MARK, _STATE = OWN + "mark", OWN + "state"
_WRITING, _COMPLETE, _REMOVED = "writing", "complete", "removed"
_STATUSES = {"failed": "FAILED", "incomplete": "KILLED"}


class MlflowWriter(Writer):
    description = "MLflow runs, in a local SQLite database or on a tracking server"

    @cached_property
    def _store(self) -> Store:
        return Store(self.options)

    @property
    def shared(self) -> bool:
        return not (self._store.database or self._store.folder)

    def check(self) -> None:
        self._store.check()

    def tracks(self, run: Run) -> bool:
        run_id = origin_id(run, "mlflow")
        return bool(run_id and self._store.run(run_id))

    def stored(self, run_id: str | None = None) -> list[Stored]:
        return self._found(_STATE, None) if run_id is None else self._with("id", run_id)

    def related(self, mark: dict[str, str]) -> set[str]:
        return {one.mark["id"] for field in RELATED_BY if mark[field] for one in self._with(field, mark[field])}

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        store, is_first = self._store, not self._store.exists()
        with store.writing():
            old = replaces and store.run(_run_id(replaces))
            experiment = store.experiment(run.tags.get(PROJECT_TAG))
            with parent_for(store, experiment.experiment_id, run) as parent_id:
                new = layout(run, attachments, parent_id)
                tags = _mark_tags(mark) | _opening_tags(new) | {NAME: new.tags[NAME]}
                run_id = store.create_run(experiment.experiment_id, moment(run.start_time), tags)
            if is_first:
                message = "MLflow's UI opens in its GenAI view; runs are under Model training"
                new.notices.append(Notice("info", message, code="mlflow-view"))
            try:
                stored = self._fill(run_id, run, new, mark, old.data.tags if old else {})
            except BaseException:
                with suppress(DestinationError):  # the next import finds it half-written
                    self._remove(run_id, parent_id)
                raise
            if old:
                self._remove(old.info.run_id, _parent_of(old))
        return stored

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        store, new, run_id = self._store, layout(run, attachments), _run_id(stored)
        with store.writing():
            old = store.run(run_id)
            if old and _can_grow_into(old, new):
                with parent_for(store, old.info.experiment_id, run) as parent_id:
                    new = layout(run, attachments, parent_id) if parent_id else new
                    store.log(run_id, _opening_tags(new))
                for key, value in unpack(RECORD, old.data.tags)["wrote"].items():
                    if key not in new.tags and old.data.tags.get(key) == value:
                        store.delete_tag(run_id, key)
                rest = replace(new, series=points.after(new.series, points.last_steps(old)))
                extended = self._fill(run_id, run, rest, mark, old.data.tags)
                if _parent_of(old) != parent_id:
                    remove_if_empty(store, _parent_of(old))
                return extended
        return self.write(run, mark, attachments, stored)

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

    def _with(self, field: str, value: str) -> list[Stored]:
        # A run keeps the index tags of its earlier marks.
        return [one for one in self._found(*_index_tag(field, value)) if one.mark.get(field) == value]

    def _found(self, tag: str, value: str | None) -> list[Stored]:
        found = []
        for run in self._store.search(tag, value):
            tags, deleted = run.data.tags, run.info.lifecycle_stage == "deleted"
            complete = tags.get(_STATE) == _COMPLETE
            # What is deleted without having been complete is logbridge's own doing, or a person's tidying up.
            if (mark := unpack(_MARK, tags)) and (complete or not deleted):
                location = run_location(self._store.uri, run.info.run_id)
                found.append(Stored(location, run.info.run_name, mark, complete, deleted))
        return found

    def _fill(self, run_id: str, run: Run, new: Layout, mark: dict[str, str], old_tags: dict[str, str]) -> Stored:
        store, tags = self._store, new.tags | added_by_people(old_tags, new)
        store.log(run_id, tags | pack(RECORD, new.record), new.params)
        points.send(store.tracking, store.database, run_id, new.series)
        for attachment in new.attachments:
            store.attach(run_id, attachment)
        status, end = _STATUSES.get(run.status, "FINISHED"), moment(run.end_time)
        store.tracking.call(lambda client: client.set_terminated(run_id, status, end))
        store.log(run_id, _mark_tags(mark) | {_STATE: _COMPLETE})
        return Stored(run_location(store.uri, run_id), tags[NAME], mark, notices=new.notices)

    def _remove(self, run_id: str, parent_id: str | None) -> None:
        self._store.log(run_id, {_STATE: _REMOVED})
        self._store.delete_run(run_id)
        remove_if_empty(self._store, parent_id)


def _opening_tags(new: Layout) -> dict[str, str]:
    return {_STATE: _WRITING} | ({PARENT: new.tags[PARENT]} if PARENT in new.tags else {})


def _parent_of(stored_run: Any) -> str | None:
    parent_id: str | None = stored_run.data.tags.get(PARENT)
    return parent_id


def _can_grow_into(old: Any, new: Layout) -> bool:
    """MLflow never changes a param, and a new curve may have taken the key that a renamed one had."""
    record = unpack(RECORD, old.data.tags)
    same_curves = record and all(record["curves"].get(key) == new.record["curves"].get(key) for key in old.data.metrics)
    return bool(same_curves and old.data.params.items() <= new.params.items())


def _mark_tags(mark: dict[str, str]) -> dict[str, str]:
    return pack(_MARK, mark) | dict(_index_tag(field, mark[field]) for field in ("id", *RELATED_BY) if mark.get(field))


def _index_tag(field: str, value: str) -> tuple[str, str]:
    """The tag by which a field of the mark is searched for.

    The value is hashed because any text may be an id. The key holds part of the hash because MLflow indexes only keys.
    """
    digest = hashlib.sha256(value.encode()).hexdigest()
    return f"{OWN}{field}.{digest[:2]}", digest[:32]


def _run_id(stored: Stored) -> str:
    return Address.parse(stored.location).run or ""
