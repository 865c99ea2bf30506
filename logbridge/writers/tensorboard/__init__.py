"""A folder for each run, with one event file and the attached log."""

import os
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path

from logbridge.codecs.tfevents import FILES_FOLDER
from logbridge.knowledge.shell import command_line
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.writers.base import Attachment, Stored
from logbridge.writers.folder import Files, FolderWriter
from logbridge.writers.media_files import lay_out
from logbridge.writers.renaming import renamed, renaming_notices
from logbridge.writers.tensorboard.media import Summaries
from logbridge.writers.tensorboard.scalars import as_float32, rounding_notices, scalar_records
from logbridge.writers.tensorboard.summaries import TAGS, closing_records, fits_hparams_tab, opening_records


class TensorBoardWriter(FolderWriter):
    description = "TensorBoard event files, with the HParams and Text tabs filled in"
    kind = "tensorboard"
    takes_media = True

    @property
    def root(self) -> Path:
        return self.options.out or Path("runs")

    def files(self, run: Run, mark: dict[str, str], attachments: list[Attachment], notices: list[Notice]) -> Files:
        tags = _tags(run)
        notices += renaming_notices(tags, "a summary has that name")
        notices += rounding_notices(run.series)
        if not fits_hparams_tab(run):
            notices.append(
                Notice(
                    "dropped",
                    "the run's row in the HParams tab, which takes no step past 2,147,483,647",
                    code="no-hparams-row",
                )
            )
        scalars = scalar_records({tags[name]: curve for name, curve in run.series.items()})
        media = Summaries(run, {*TAGS, *tags.values()})
        laid = lay_out(media.others, run.artifacts)
        notices += renaming_notices(media.tags, "another kind of summary has that name") + laid.notices("TensorBoard")
        records = chain(opening_records(run), scalars, media.records(), closing_records(run, attachments))
        files: Files = {_event_file(run, mark): records}
        files |= {f"{FILES_FOLDER}/{path}": content.blocks() for path, content in laid.with_index().items()}
        # TensorBoard takes any file with this word in its name for an event file.
        return files | {one.name.replace("tfevents", "tf-events"): one.blob.blocks() for one in attachments}

    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        stored = super().write(run, mark, attachments, replaces)
        if replaces:
            message = "restart TensorBoard if it is running: until then it also shows what it read before"
            stored.notices.append(Notice("info", message, code="restart-tensorboard"))
        return stored

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        return super().write(run, mark, attachments, stored)

    def append(self, stored: Stored, points: dict[str, Series], recent: Run) -> bool:
        tags = _tags(recent)
        with self.appending(stored) as file:
            if file:
                file.seek(0, os.SEEK_END)
                file.write(b"".join(scalar_records({tags[name]: curve for name, curve in points.items()})))
        return bool(file)

    def is_main_file(self, path: str) -> bool:
        return "tfevents" in path

    def as_stored(self, run: Run) -> Run:
        tags = _tags(run)
        series = {tags[name]: Series(one.steps, as_float32(one.values), one.times) for name, one in run.series.items()}
        return replace(run, series=series)

    def open_command(self, written: list[Stored]) -> str:
        return command_line("tensorboard", "--logdir", str(self.root))


def _event_file(run: Run, mark: dict[str, str]) -> str:
    """A running TensorBoard never rereads a file, so each version of a run has a file name of its own."""
    if run.is_running:  # points are added to it, so the same result does not mean the same file
        return "events.out.tfevents.{}.running.{:09}".format(*divmod(time.time_ns(), 10**9))
    return f"events.out.tfevents.{run.start_time or 0:010.0f}.logbridge.{mark.get('result', '0')[:8]}"


def _tags(run: Run) -> dict[str, str]:
    """Each curve's tag: its name, unless one of the summaries has that."""
    return renamed(run.series, lambda name: f"{name}_" if name in TAGS else name)
