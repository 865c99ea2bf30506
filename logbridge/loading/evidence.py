"""Measures what speaks for and against two files recording one training. `rules` decides from these measurements."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from logbridge.loading import agreement
from logbridge.loading.continuation import CLOCK_SLACK_SECONDS
from logbridge.loading.trainings import EVALUATION, why_no_training
from logbridge.model.origin import ORIGIN_TAG
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources import layout
from logbridge.sources.layout import path_of
from logbridge.sources.places import Place, Places

_ZONE_SLACK_SECONDS = 14 * 3600  # a console prints local times
_SAME_MOMENT_SECONDS = 0.05
_MEASURED = ("same_job", "same_folder", "job_folder", "shared_curves", "shared_digits", "apart_in_time")


class Jobs:
    """Says which files of a group belong to one job, from their names alone: `job.out` and `job.err` do."""

    def __init__(self, logs: list[Source], settings: list[Source], *, chained: bool, asked: bool) -> None:
        self.places = Places(map(path_of, [*logs, *settings]))
        self.asked = asked
        """The options say that all of them are one run."""
        self._event_folders = layout.event_folders(map(path_of, logs))
        self._of = {log: self.places.of(path_of(logs[0] if chained else log)) for log in logs}
        self._configured = {self.places.of(path_of(file)).folder for file in settings}

    def place(self, file: Source) -> Place:
        return self._of[file]

    def move_up(self, file: Source) -> None:
        """Count an event file that `add_scalars` put in a subfolder as part of the job above it."""
        if folder := self._event_folders.get(path_of(file)):
            self._of[file] = self.places.of(folder / file.name)

    def has(self, run: Run, file: Source) -> bool:
        """Return whether the run has a file with the same folder and stem as `file`."""
        return any(self._of[held] == self._of[file] for held in run.files)

    def configured_above(self, *files: Source) -> PurePosixPath | None:
        """Return the nearest folder with settings of its own that holds all the files."""
        shared = self._configured.intersection(*({one.folder, *one.folder.parents} for one in map(self.place, files)))
        return max(shared, default=None)


@dataclass
class Pair:
    """A run, and a part that may belong to it. `runs` are all those of the group, these two included."""

    run: Run
    part: Run
    jobs: Jobs
    runs: list[Run]

    def measurements(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _MEASURED}

    # Names and ids.

    @property
    def asked(self) -> bool:
        return self.jobs.asked

    @property
    def same_file(self) -> bool:
        return not set(self.run.files).isdisjoint(self.part.files)

    @property
    def same_format(self) -> bool:
        return self.run.format == self.part.format

    @cached_property
    def same_job(self) -> bool:
        return any(self.jobs.place(file).job == self._place.job for file in self.run.files)

    @property
    def same_folder(self) -> bool:
        return any(self.jobs.place(file).folder == self._place.folder for file in self.run.files)

    @property
    def job_folder(self) -> bool:
        """They share a folder that has its own settings. A notebook there is the project's, not a job's."""
        return self.jobs.configured_above(self.run.files[0], self.part.files[0]) is not None and not self._has_notebook

    @property
    def one_training(self) -> bool:
        known = self.jobs.places.layout_of(self._place.folder)
        return bool(known and known.one_training and self.same_folder)

    @property
    def other_id(self) -> bool:
        return len({one.tags[ORIGIN_TAG] for one in (self.run, self.part) if ORIGIN_TAG in one.tags}) > 1

    @property
    def other_names(self) -> bool:
        """They are called like two experiments, as `resnet.csv` and `vit.log` are, and no framework named them."""
        if self.jobs.configured_above(self.run.files[0], self.part.files[0]) in self.jobs.places.layouts:
            return False
        mine, theirs = ([self.jobs.place(file).stem for file in one.files] for one in (self.run, self.part))
        return any(layout.name_two_jobs(one, other) for one in mine for other in theirs)

    @property
    def log_and_record(self) -> bool:
        return self.run.traits.is_console != self.part.traits.is_console and not self._has_notebook

    # Values.

    @cached_property
    def matches(self) -> dict[str, agreement.Match]:
        return agreement.matches(self.run, self.part)

    @property
    def shared_curves(self) -> int:
        return len(self.matches)

    @property
    def shared_digits(self) -> int:
        return sum(match.digits for name, match in self.matches.items() if agreement.is_telling(name))

    @property
    def same_values(self) -> bool:
        is_chance = not self.shared_digits and self.contradict  # any two launches may begin with a score of 0
        is_enough = (self.same_job and not is_chance) or self.shared_digits >= agreement.TELLING_DIGITS
        if not is_enough or not agreement.prove_one_run(self.run, self.part, self.matches):
            return False
        # One job's log and table may report different validations under one name.
        are_records = self.same_job and not self.same_format
        return are_records or not agreement.differ_in_validation(self.run, self.part, self.matches)

    @property
    def contradict(self) -> bool:
        return agreement.contradict(self.run, self.part, self.matches)

    @property
    def same_steps(self) -> bool:
        """A curve on which they disagree is logged at the same pace in both, so they cannot be one training."""
        names = agreement.disagreements(self.run, self.part, self.matches)
        return any(agreement.same_pace(self.run.series[mine], self.part.series[theirs]) for mine, theirs in names)

    @property
    def final_values(self) -> bool:
        """Single points at several steps are a short history, as that of a first checkpoint is."""
        steps = {int(step) for curve in self.part.series.values() for step in curve.steps[:2]}
        return self.part.traits.holds_final_values and len(steps) == 1

    @property
    def other_trial(self) -> bool:
        """True of the event files that `add_hparams` writes for two settings."""
        differs = any(self.run.params.get(name, value) != value for name, value in self.part.params.items())
        return differs and self.part.traits.splits_by_folder and _is_one_point(self.part)

    # Times.

    @property
    def apart_in_time(self) -> bool:
        is_printed = self.run.plans or self.part.plans
        return (self._gap or 0) > (_ZONE_SLACK_SECONDS if is_printed else CLOCK_SLACK_SECONDS)

    @property
    def same_clock(self) -> bool:
        """Their longest curves were logged at the same moments, as two tags that were downloaded one by one are."""
        one, other = (max(run.series.values(), key=len).times for run in (self.run, self.part))
        if one is None or other is None or min(np.ptp(one), np.ptp(other)) < CLOCK_SLACK_SECONDS:
            return False
        return bool(np.abs(one[[0, -1]] - other[[0, -1]]).max() < _SAME_MOMENT_SECONDS)

    @property
    def overlap_in_time(self) -> bool:
        return (self._gap or 0) < 0

    # The other runs.

    @property
    def evaluation(self) -> bool:
        return _is_one_point(self.part) and why_no_training(self.part) == EVALUATION

    @property
    def both_train(self) -> bool:
        return not (why_no_training(self.run) or why_no_training(self.part))

    @property
    def only_training(self) -> bool:
        return not why_no_training(self.run) and all(map(why_no_training, self._others))

    @property
    def has_rival(self) -> bool:
        """A third run has the format and a curve of one of the two, as a second launch of the job would."""
        return any(
            one.format == other.format and one.series.keys() & other.series.keys() and not why_no_training(other)
            for other in self._others
            for one in (self.run, self.part)
        )

    @property
    def _others(self) -> list[Run]:
        folder = min(self.jobs.place(one.files[0]).folder for one in (self.run, self.part))
        others = (one for one in self.runs if one is not self.run and one is not self.part)
        return [one for one in others if not self.same_folder or self.jobs.place(one.files[0]).folder == folder]

    @property
    def _place(self) -> Place:
        return self.jobs.place(self.part.files[0])

    @property
    def _has_notebook(self) -> bool:
        return any(one.files[0].name.endswith(".ipynb") for one in (self.run, self.part))

    @property
    def _gap(self) -> float | None:
        """The seconds from the end of one to the start of the other. Negative if they overlap."""
        run, part = self.run, self.part
        is_guessed = any(notice.code == "date-from-file" for notice in (*run.notices, *part.notices))
        if is_guessed or not (run.start_time and run.end_time and part.start_time and part.end_time):
            return None
        return max(run.start_time, part.start_time) - min(run.end_time, part.end_time)


def _is_one_point(run: Run) -> bool:
    return all(len(curve) == 1 for curve in run.series.values())
