"""Runs in an MLflow store: a local SQLite database, a tracking server, or whatever else MLflow's client opens."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path

from logbridge.codecs.mlflow.addresses import Address, is_server, run_location
from logbridge.codecs.mlflow.tags import HEADS, MARK, NAME, OWN, PARENT, pack, unclamped, unpack
from logbridge.knowledge.shell import command_line
from logbridge.model.digests import digest
from logbridge.model.errors import DestinationError
from logbridge.model.origin import PROJECT_TAG, TIME_TAG, origin_id
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.writers.base import Attachment, Stored, Writer, related_values
from logbridge.writers.mlflow.database import Curves, moment
from logbridge.writers.mlflow.entities import entities_of
from logbridge.writers.mlflow.handing_over import hand_over_children, hand_over_data, hand_over_tags
from logbridge.writers.mlflow.parents import adopt, give_up_children, group_tag, heads_tag, parent_for, remove_if_empty
from logbridge.writers.mlflow.present import Present
from logbridge.writers.mlflow.running import append_points
from logbridge.writers.mlflow.store import Store
from logbridge.writers.mlflow.ui import first_view_notices, ui_command
from logbridge.writers.mlflow.updating import Update

_STATE = OWN + "state"
_WRITING, _COMPLETE, _REMOVED = "writing", "complete", "removed"
_GROUP_KEY = "mlflow_group"  # in the mark, so that undoing finds the same parent
_MOST_INDEXED = 64
_STATUSES = {"failed": "FAILED", "incomplete": "KILLED"}


class MlflowWriter(Writer):
    """A run is changed in place, so that it keeps its id.

    A server cannot delete a point or a param. There, a change that needs it makes a new run, which takes over what
    people added to the old one.
    """

    description = "MLflow runs, in a local SQLite database or on a tracking server"
    searches = True
    takes_media = True

    @cached_property
    def _store(self) -> Store:
        return Store(self.options)

    @property
    def shared(self) -> bool:
        return not (self._store.database or self._store.folder)

    @property
    def state_folder(self) -> Path:
        """The same however the store is named: by `--out`, by `--tracking-uri` or in the environment."""
        if database := self._store.database:
            return database.path.parent / ".logbridge" / database.path.name
        return user_data_path("logbridge") / digest(type(self).__name__, self._store.uri.rstrip("/"))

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
        is_retry = bool(replaces and not replaces.complete and TIME_TAG in run.tags)
        return self._put(run, mark, attachments, replaces, keep_times=is_retry and not self._store.can_take_out)

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        return self._put(run, mark, attachments, stored, keep_times=True)

    def append(self, stored: Stored, points: dict[str, Series], recent: Run) -> bool:
        with self._store.writing():
            return append_points(self._store, _run_id(stored), stored.mark, points)

    def own_location(self, stored: Stored) -> str:
        return f"{stored.location}&written_by=logbridge"

    def attachments(self, stored: Stored) -> list[Attachment]:
        with self._store.tracking.guarded():
            present = self._present(_run_id(stored))
            return [Attachment(name, present.content(name)) for name in present.own_files] if present else []

    def hand_over(self, stored: Stored, heir: Stored) -> None:
        with self._store.writing():
            if (giver := self._present(_run_id(stored))) and (taker := self._present(_run_id(heir))):
                hand_over_tags(self._store, giver, taker)
                hand_over_data(self._store, giver, taker)
                hand_over_children(self._store, giver.id, taker.id)

    def revive(self, stored: Stored) -> Stored | None:
        with self._store.writing():
            found = self._store.run(_run_id(stored))
            if found and found.info.lifecycle_stage == "active":  # an earlier try was interrupted
                return stored
            if not found or found.data.tags.get(_STATE) != _REMOVED:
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
                give_up_children(self._store, found)
                self._remove(found.info.run_id, found.data.tags.get(PARENT))

    def as_stored(self, run: Run) -> Run:
        return replace(run, series={name: _as_stored(curve) for name, curve in run.series.items()})

    def open_command(self, written: list[Stored]) -> str:
        uri = self._store.uri
        if is_server(uri):
            found = written and self._store.run(_run_id(written[-1]))
            route = f"/#/experiments/{found.info.experiment_id}/runs?workflowType=machine_learning" if found else ""
            return command_line("python", "-m", "webbrowser", uri.rstrip("/") + route)
        return ui_command(self._store)

    def _present(self, run_id: str, curves: Curves | None = None, params: Collection[str] = ()) -> Present | None:
        found = self._store.run(run_id)
        return Present(self._store, found, self.options.attach != "none", curves, params) if found else None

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
        is_undo = run.identity is None  # an old copy is not read from any source
        group = mark[_GROUP_KEY] if is_undo and _GROUP_KEY in mark else group_tag(run)
        mark = mark | {_GROUP_KEY: group}
        with store.writing():
            new = entities_of(run, attachments, store.limits)
            # An old copy from release 0.1 holds people's params too, so it cannot tell which are logbridge's.
            present = self._present(_run_id(old), new.series, () if is_undo else new.params) if old else None
            # A run stays in its experiment unless another is asked for.
            stays = present and old and (is_undo or mark.get("labels") == old.mark.get("labels"))
            place = present.run.info if present and stays else store.experiment(run.tags.get(PROJECT_TAG))
            with parent_for(store, place.experiment_id, run, group) as parent_id:
                new = entities_of(run, attachments, store.limits, parent_id) if parent_id else new
                update = Update(store, new, present)
                if present and present.run.info.experiment_id == place.experiment_id:
                    update.try_in_place(present, moment(run.start_time), keep_times)
                run_id = self._begin(update, place.experiment_id, run, mark)
            with nullcontext() if update.in_place else self._removed_on_failure(run_id, parent_id):
                self._fill(update, run_id, run, mark)
            if present and not update.in_place:
                hand_over_children(store, present.id, run_id)
                self._remove(present.id, present.parent_id)
            elif present and present.parent_id != parent_id:
                remove_if_empty(store, present.parent_id)
            if heads := heads_tag(run):
                adopt(store, place.experiment_id, run_id, heads)
        notices = update.notices + (first_view_notices() if is_first else [])
        return Stored(run_location(store.uri, run_id), update.tags[NAME], mark, notices=notices)

    def _begin(self, update: Update, experiment_id: str, run: Run, mark: dict[str, str]) -> str:
        """Make the run, or flag the present one as half-written. Returns its id."""
        tags = {_STATE: _WRITING} | ({PARENT: update.tags[PARENT]} if PARENT in update.tags else {})
        tags |= {HEADS: heads} if (heads := heads_tag(run)) else {}
        if update.in_place:
            self._store.log(update.in_place.id, tags)
            return update.in_place.id
        tags |= _mark_tags(mark) | {NAME: update.tags[NAME]}
        return self._store.create_run(experiment_id, moment(run.start_time), tags)

    def _fill(self, update: Update, run_id: str, run: Run, mark: dict[str, str]) -> None:
        record = update.send(run_id)
        if update.present and not update.in_place and (heir := self._present(run_id)):
            hand_over_data(self._store, update.present, heir, [one.name for one in update.attachments])
        status, end = _STATUSES.get(run.status, "FINISHED"), moment(run.end_time)
        status = "RUNNING" if run.is_running else status
        if not run.is_running or (update.in_place and update.in_place.run.info.status != status):
            self._store.tracking.call(lambda client: client.set_terminated(run_id, status, end))
        self._store.log(run_id, record | _mark_tags(mark) | {_STATE: _COMPLETE})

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


def _as_stored(curve: Series) -> Series:
    times = None if curve.times is None else (curve.times * 1000).round() / 1000
    return Series(curve.steps, unclamped(curve.values), times)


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
