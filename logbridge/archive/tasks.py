"""What a worker does: scan a group of files, or import, verify or summarise the runs of a job."""

import os
import re
import threading
from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from logbridge.archive.arguments import ArchiveRequest
from logbridge.archive.labelling import Group
from logbridge.archive.path_labels import name_runs
from logbridge.archive.report import NOT_A_LOG, Row
from logbridge.archive.scan_cache import Scan
from logbridge.loading.artifacts import with_artifacts
from logbridge.loading.continuation import link_between_groups
from logbridge.loading.pattern_check import matched_patterns
from logbridge.loading.trainings import passed_over
from logbridge.loading.twins import absorb, sketch_of
from logbridge.model.errors import DestinationError, NoCurvesError
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.deliver import new_import_id
from logbridge.sync.destination import Destination
from logbridge.sync.files import content_of
from logbridge.sync.request import Request, changed_options
from logbridge.transform.masking import mask_text
from logbridge.transform.scales import scales_of
from logbridge.transform.thinning import thin

_SAYS_WHERE = re.compile(r"(MLFLOW|WANDB)_(TRACKING_URI|EXPERIMENT_NAME|EXPERIMENT_ID|DIR|PROJECT|ENTITY)")
_worker = threading.local()


@dataclass(frozen=True, eq=False)
class Job:
    """The groups of files that one training job left, oldest first. Nearly always there is just one."""

    groups: list[Group]
    runs: list[Run] | None = None
    """As read, where there was room to keep them."""
    most_runs: int | None = None
    """Set where `--limit` falls among the job's runs."""
    beside: dict[str, Source] = field(default_factory=dict)
    """Files of other jobs that an earlier import may have read into this one's run."""
    twins: dict[int, list[tuple["Job", int]]] = field(default_factory=dict)
    """By the index of a run: the runs of other jobs that are further records of it."""
    joined_elsewhere: frozenset[int] = frozenset()
    """The indexes of its runs that are such records."""

    @property
    def all_groups(self) -> list[Group]:
        """Its own groups, then those of its twins."""
        twins = (group for found in self.twins.values() for job, _ in found for group in job.groups)
        return [*dict.fromkeys([*self.groups, *twins])]

    @property
    def files(self) -> list[Source]:
        return [*dict.fromkeys(file for group in self.all_groups for file in group.files)]

    def row(self, outcome: str, name: str = "", files: list[Source] | None = None, **details: Any) -> Row:
        locations = [mask_text(file.location) for file in files or self.files]
        return Row(outcome, mask_text(name or str(self.groups[0].path)), locations, **details)


class Work(ABC):
    """What one command does with each job. It is sent to the workers with every task, and may have no destination."""

    NO_CHANGE: ClassVar[str]
    """The outcome of a copy of a log that has had its turn."""

    def __init__(self, call: ArchiveRequest, destinations: list[Destination]) -> None:
        self.to = [destination.name for destination in destinations]
        self.shared = [destination.writer.shared for destination in destinations]
        self.options, self.min_points, self.max_points = call.options, call.min_points, call.max_points
        self.dry_run = bool(destinations) and all(destination.dry_run for destination in destinations)
        self.import_id = new_import_id()
        self.folder, self.variables = Path.cwd(), _variables()

    @abstractmethod
    def take(self, job: Job, runs: list[Run], destinations: list[Destination]) -> list[Row]:
        """Do with a job's runs what the call is for."""

    def scan(self, group: Group) -> tuple[Scan, list[Run]]:
        """The first task: find out what a group holds."""
        self._enter()
        try:
            runs = _read([group])
        except NoCurvesError as error:
            return Scan(reason=_why_no_run(group, error), matched=matched_patterns(error.notices)), []
        matched = matched_patterns([notice for run in runs for notice in run.notices])
        passed = {mask_text(one.file): one.reason for one in map(passed_over, runs) if one}
        if not (runs := _trainings(runs)):
            return Scan(reason=min(passed.values()), matched=matched), []
        content = content_of(group.files) if all(file.kind == "file" for file in group.files) else ""
        scales = {name: scale for run in runs for name, scale in scales_of(run).items()}
        link, sketches = link_between_groups(runs, group.options), [*map(sketch_of, runs)]
        # Media are read again, since their bytes would be carried from process to process.
        kept = [] if any(run.media or run.artifacts for run in runs) else runs
        return Scan([*map(points_of, runs)], "", content, matched, link, scales, sketches, passed), kept

    def finish(self, job: Job) -> list[Row]:
        """The second task, once it is known which groups make the job."""
        destinations, group = self._destinations(), job.groups[0]
        runs = with_artifacts(_runs_of(job), job.groups[-1].home)
        name_runs(runs, group.path, group.found_at, group.base, group.taken)
        for index, twins in job.twins.items():
            for other, place in twins:
                absorb(runs[index], _runs_of(other)[place])
        runs = [run for index, run in enumerate(runs) if index not in job.joined_elsewhere]
        rows = [self.too_short(job, run.name, points_of(run)) for run in runs if points_of(run) < self.min_points]
        runs = [run for run in runs if points_of(run) >= self.min_points][: job.most_runs]
        runs = [thin(run, self.max_points) if self.max_points else run for run in runs]
        return rows + (self.take(job, runs, destinations) if runs else [])

    def request(self, job: Job) -> Request:
        group = job.groups[0]
        own = {"join": not group.join and "no", "min_points": self.min_points, "max_points": self.max_points}
        own["captured"] = str(group.path_params) if group.options.path_params else None  # a move may change them
        reading = changed_options(group.options) | {name: value for name, value in own.items() if value}
        is_whole = job.most_runs is None
        return Request(self.import_id, self.options, group.labels, reading, job.files, is_whole, job.beside)

    def copies(self, job: Job, reason: str) -> list[Row]:
        return [job.row(self.NO_CHANGE, destination=name, reason=reason) for name in self.to or [""]]

    def runs_in(self, rows: list[Row]) -> int:
        return len(rows) // (len(self.to) or 1)

    def too_short(self, job: Job, name: str, points: int) -> Row:
        return job.row(NOT_A_LOG, name, points=points, reason=f"fewer than {self.min_points:,} points")

    def _destinations(self) -> list[Destination]:
        """This worker's own, kept from task to task."""
        if getattr(_worker, "import_id", None) != self.import_id:
            if not self._enter() and not all(self.shared):
                raise DestinationError(f"a worker cannot reach {self.folder}, from where the destination is found")
            _worker.destinations = [Destination(name, self.options, self.dry_run) for name in self.to]
            _worker.import_id = self.import_id
        kept: list[Destination] = _worker.destinations
        return kept

    def _enter(self) -> bool:
        """Make paths and default places mean to a cluster's worker what they mean to the caller, if it can."""
        if getattr(_worker, "import_id", None) == self.import_id:
            return True
        for name in _variables().keys() - self.variables.keys():
            os.environ.pop(name, None)
        os.environ.update(self.variables)
        try:
            os.chdir(self.folder)
        except OSError:
            return False
        return True


def points_of(run: Run) -> int:
    return sum(map(len, run.series.values()))


def _read(groups: list[Group]) -> list[Run]:
    from logbridge.loading.load import read_chain

    runs = read_chain([group.files for group in groups], groups[0].options, groups[0].join)
    return [replace(run, plans={}) for run in runs]  # they would only be carried from process to process


def _trainings(runs: list[Run]) -> list[Run]:
    return [run for run in runs if not passed_over(run)]


def _runs_of(job: Job) -> list[Run]:
    """Return copies, since a second try at the job, or the job of a twin, may need the runs as they were read."""
    runs = job.runs or _trainings(_read(job.groups))
    lists = ("series", "origins", "notes", "notices", "files", "groupings")
    return [replace(run, **{name: copy(getattr(run, name)) for name in lists}) for run in runs]


def _why_no_run(group: Group, error: NoCurvesError) -> str:
    if error.pattern and not any(notice.kind == "damaged" for notice in error.notices):
        return "numbers that gave no curve: try `logbridge inspect`"
    reason = error.reason
    for file in group.files:
        reason = reason.removeprefix(f"{file.location}: ")
    return mask_text(reason)


def _variables() -> dict[str, str]:
    return {name: os.environ[name] for name in os.environ if _SAYS_WHERE.fullmatch(name)}
