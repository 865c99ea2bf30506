"""Offline W&B runs, for `wandb sync` to upload."""

import os
import re
import secrets
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np

from logbridge.codecs.wandb import framed
from logbridge.knowledge.shell import command_line
from logbridge.model.blobs import Blob
from logbridge.model.digests import digest
from logbridge.model.errors import SettingsError
from logbridge.model.notices import Notice
from logbridge.model.origin import PROJECT_TAG, TIME_TAG, origin_id
from logbridge.model.outline import Outline
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.writers.base import Attachment, Stored
from logbridge.writers.folder import Files, FolderWriter
from logbridge.writers.wandb.history import row_times
from logbridge.writers.wandb.media import WandbMedia
from logbridge.writers.wandb.records import metadata_file, run_records, unreserved
from logbridge.writers.wandb.running import append_rows

_NOT_IN_PROJECTS = re.compile(r"[/\\#?%:]")
_LONGEST_PROJECT = 128
_LISTED_RUNS = 3
_WHOLLY, _PARTLY = "yes", "partly"
_RUN_FOLDERS = "offline-run-*"


class WandbWriter(FolderWriter):
    """A run keeps its W&B id, so that syncing it again updates the run on the service.

    The service cannot take history back. So a run that has been synced gets a new id if its points change.
    """

    description = "Offline Weights & Biases runs, ready for `wandb sync`"
    kind = "wandb"
    takes_media = True
    leftovers = ("*.wandb.synced", "*.wandb.syncstate", "files/config.yaml", "files/output.log", "files/wandb-*.json")
    attachments_folder = "files/source/"  # W&B writes its own output.log, config.yaml and summary at the top

    @property
    def root(self) -> Path:
        return (self.options.out or Path(os.environ.get("WANDB_DIR", "")).expanduser()) / "wandb"

    def check(self) -> None:
        project = self._chosen_project or ""
        if _NOT_IN_PROJECTS.search(project) or len(project) > _LONGEST_PROJECT:
            raise SettingsError(
                f"{project!r} cannot be a W&B project: use at most {_LONGEST_PROJECT} characters, and none of /\\#?%:"
            )
        super().check()

    def tracks(self, run: Run) -> bool:
        if not (run_id := origin_id(run, "wandb")):
            return False
        files = [source.path for source in run.files if source.path and source.path.suffix == ".wandb"]
        return run_id in self._ids_here or any(map(_was_uploaded, files))

    def stored(self, run_id: str | None = None) -> list[Stored]:
        return [replace(one, unsynced=not _has(one, ".synced")) for one in super().stored(run_id)]

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        if replaces and (not _sync_state(replaces) or _has_same_history(run, replaces)):
            stored = self._rewrite(run, mark, attachments, replaces)
            if replaces.complete and stored.mark["wandb_synced"] == _WHOLLY:
                message = "its name, tags and notes stay as they are on W&B, where people may have edited them"
                stored.notices.append(Notice("info", message, code="earlier-copy-synced"))
            return stored
        own = {"wandb_id": secrets.token_hex(6), "wandb_folder": "", "wandb_synced": "", **_media_mark(run)}
        stored = replace(super().write(run, mark | own, attachments, replaces), unsynced=True)
        if replaces:
            message = f"an earlier copy is on W&B as run {_wandb_id(replaces)}: delete it once this is synced"
            stored.notices.append(Notice("info", message, code="earlier-copy-synced"))
        return stored

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        is_extension = not _sync_state(stored) or _has_same_media(run, stored)
        return (self._rewrite if is_extension else self.write)(run, mark, attachments, stored)

    def _rewrite(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        """`wandb sync` sends the whole history again, each row at the offset that it had before."""
        own = {"wandb_id": _wandb_id(stored), "wandb_folder": Path(stored.location).name, **_media_mark(run)}
        own["wandb_synced"] = _sync_state(stored)
        return replace(super().write(run, mark | own, attachments, stored), unsynced=True)

    def append(self, stored: Stored, points: dict[str, Series], recent: Run) -> bool:
        if _has(stored, ".synced"):  # which makes `wandb sync` pass it over, until it is written again
            return False
        with self.appending(stored) as file:
            return bool(file and append_rows(file, recent, min(int(curve.steps[0]) for curve in points.values())))

    def put_back(self, saved: Files, replaces: Stored | None) -> Stored:
        """Undoing does not take back what a later version has sent to the service."""
        state = _sync_state(replaces) if replaces else ""
        stored = super().put_back(saved, replaces)
        if replaces and state and _wandb_id(stored) == _wandb_id(replaces):
            stored = replace(stored, mark=stored.mark | {"wandb_synced": state})
            self.update_mark(stored, stored.mark)
        return stored

    def is_main_file(self, path: str) -> bool:
        return path.endswith(".wandb") and "/" not in path

    def place(self, run: Run, mark: dict[str, str]) -> str:
        return mark["wandb_folder"] or _folder_name(run, mark["wandb_id"])

    def files(self, run: Run, mark: dict[str, str], attachments: list[Attachment], notices: list[Notice]) -> Files:
        media = WandbMedia(run, {*map(unreserved, run.series)})
        uploads = media.files | {f"source/{one.name}": one.blob for one in attachments}
        uploads["wandb-metadata.json"] = Blob.of(metadata_file(run))
        console = attachments[0].blob if attachments and run.traits.is_console else None
        project = self._chosen_project or _NOT_IN_PROJECTS.sub("-", run.tags.get(PROJECT_TAG, "")).strip("-")
        ids = {"run_id": mark["wandb_id"], "project": project[:_LONGEST_PROJECT] or "logbridge"}
        records = run_records(
            run, media, ids, list(uploads), console, notices, is_update=mark["wandb_synced"] == _WHOLLY
        )
        files: Files = {f"files/{path}": content.blocks() for path, content in uploads.items()}
        return files | {f"run-{mark['wandb_id']}.wandb": framed(records)}  # last, as it makes the folder a run

    def as_stored(self, run: Run) -> Run:
        steps, times = row_times(run)
        series = {name: Series(s.steps, s.values, times[steps.searchsorted(s.steps)]) for name, s in run.series.items()}
        return replace(run, series=series)

    def open_command(self, written: list[Stored]) -> str:
        """Older releases skip a folder of runs. They also send a synced run again, over what people have edited."""
        folders = {Path(one.location) for one in written}
        folders = {folder for folder in folders if not any(folder.glob("*.wandb.synced"))}
        if len(folders) > _LISTED_RUNS and folders == {*self.root.glob(_RUN_FOLDERS)}:
            return f"{command_line('wandb', 'sync', str(self.root))}/{_RUN_FOLDERS}"
        return command_line("wandb", "sync", *sorted(map(str, folders))) if folders else ""

    @property
    def _chosen_project(self) -> str | None:
        return self.options.project or os.environ.get("WANDB_PROJECT")

    @cached_property
    def _ids_here(self) -> set[str]:
        return {file.stem.removeprefix("run-") for file in self.root.glob("*/run-*.wandb")}


def _folder_name(run: Run, wandb_id: str) -> str:
    return f"offline-run-{datetime.fromtimestamp(run.start_time or 0):%Y%m%d_%H%M%S}-{wandb_id}"


def _sync_state(stored: Stored) -> str:
    """How far this version or an earlier one was synced. `wandb sync` leaves `.syncstate` even if it fails."""
    if _has(stored, ".synced"):
        return _WHOLLY
    return stored.mark.get("wandb_synced") or _PARTLY * _has(stored, ".syncstate")


def _has_same_history(run: Run, stored: Stored) -> bool:
    """Whether the run has the stored points at the start of its curves, and began at the same time."""
    points = Outline.parse(stored.mark["points"])
    is_same_start = Path(stored.location).name == _folder_name(run, _wandb_id(stored)) or TIME_TAG in run.tags
    if stored.mark.get("running"):  # it may have more points than its mark says
        return False
    return is_same_start and points.lists_all and points.begins(run.series) and _has_same_media(run, stored)


def _has_same_media(run: Run, stored: Stored) -> bool:
    """Whether the rows that the stored run has had whole would get the same media."""
    if "wandb_media" in stored.mark:
        last, _, earlier = stored.mark["wandb_media"].partition(" ")
        return _media_before(run, int(last)) == earlier
    points = Outline.parse(stored.mark["points"])
    lengths = {name: min(len(curve), points.length_of(name) or 0) for name, curve in run.series.items()}
    last_step = max((int(run.series[name].steps[n - 1]) for name, n in lengths.items() if n), default=None)
    return last_step is None or not _media_before(run, last_step)


def _media_mark(run: Run) -> dict[str, str]:
    steps = row_times(run)[0] if run.media else np.zeros(0)
    return {"wandb_media": f"{steps[-1]} {_media_before(run, int(steps[-1]))}"} if len(steps) else {}


def _media_before(run: Run, step: int) -> str:
    earlier = [
        (one.step, one.name, one.content.digest) for one in run.media if one.step is not None and one.step < step
    ]
    return digest(sorted(earlier)) if earlier else ""


def _wandb_id(stored: Stored) -> str:
    return stored.location.rpartition("-")[2]


def _has(stored: Stored, sync_mark: str) -> bool:
    return Path(stored.location, f"run-{_wandb_id(stored)}.wandb{sync_mark}").exists()


def _was_uploaded(file: Path) -> bool:
    """The folder of a run that was logged online begins with `run-`."""
    return file.parent.name.startswith("run-") or Path(f"{file}.synced").exists()
