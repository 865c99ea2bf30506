"""Summarises every run below some sources, in parallel, reading only the files that the cache does not know."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from logbridge.archive.arguments import ArchiveRequest
from logbridge.archive.path_labels import UniqueNames
from logbridge.archive.report import ArchiveReport, Row
from logbridge.archive.scan_cache import Key, ScanCache, cached_scans, key_of
from logbridge.archive.schedule import work_through
from logbridge.archive.tasks import Job, Work
from logbridge.comparing.summary import CurveFigures, Question, Summary, summarise
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.destination import Destination
from logbridge.sync.prepare import prepare

COPY = "a copy"
_LAYOUT = [*Summary.__annotations__, *CurveFigures.__annotations__]  # an entry of another layout is not found


@dataclass(frozen=True)
class _Summaries(Row):
    """The runs of one job."""

    runs: list[Summary] = field(default_factory=list)
    key: Key | None = None
    """Where to cache them, if they were not there."""


def gather(call: ArchiveRequest, question: Question) -> tuple[list[Summary], ArchiveReport]:
    """The summaries, and a report whose other rows are the files that gave none."""
    report = ArchiveReport()
    with cached_scans(read_only=False) as cache:
        try:
            work_through(call, _Summarising(call, question), report, _Remembered(cache, question, call.min_points))
        finally:  # after Ctrl-C too
            jobs = [row for row in report.rows if isinstance(row, _Summaries)]
            for job in jobs:
                if job.key:
                    cache.put(job.key, json.dumps(job.runs, default=vars))
    names = UniqueNames()
    return [replace(run, name=names.claim(run.name)) for job in jobs for run in job.runs], report


class _Summarising(Work):
    NO_CHANGE = COPY

    def __init__(self, call: ArchiveRequest, question: Question) -> None:
        super().__init__(call, [])
        self._question = question

    def take(self, job: Job, runs: list[Run], destinations: list[Destination]) -> list[Row]:
        runs = [_with_tracked_name(run) for run in runs]
        runs = prepare(
            [replace(run, media=[], is_whole=True) for run in runs], job.groups[0].labels, keep_secrets=False
        )
        return [_row(job, [summarise(run, self._question) for run in runs], _key(job, self.min_points))]


class _Remembered:
    """Stands where a backfill has its destinations, and spares reading in the same way."""

    def __init__(self, cache: ScanCache, question: Question, min_points: int) -> None:
        self._cache, self._question, self._min_points = cache, question, min_points

    def unchanged(self, job: Job) -> list[Row]:
        runs = [Summary.from_json(one) for one in json.loads(self._cache.get(_key(job, self._min_points)) or "[]")]
        return [_row(job, runs)] if runs and all(run.answers(self._question) for run in runs) else []

    def is_new(self, files: Iterable[Source]) -> bool:
        return True

    def read_with(self, files: Iterable[Source], archive: Mapping[str, Source]) -> dict[str, Source]:
        return {}


def _row(job: Job, runs: list[Summary], key: Key | None = None) -> Row:
    return _Summaries("compared", str(job.groups[0].path), [], runs=runs, key=key)


def _key(job: Job, min_points: int) -> Key | None:
    group = job.groups[0]
    names = str(group.path), group.taken, str(vars(group.labels))
    return key_of("summaries", job.all_groups, _LAYOUT, *names, sorted(job.joined_elsewhere), min_points)


def _with_tracked_name(run: Run) -> Run:
    """A tracker's folders are named after ids and dates, while its runs have the names that people know."""
    return replace(run, name=run.identity.name) if run.identity and run.traits.is_tracker else run
