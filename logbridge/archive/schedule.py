"""Works through an archive in two steps, reading as little as it can.

First each group of files is scanned, unless the cache or a destination knows it already. Then the groups that make one
job are put together, and the job is imported, verified or summarised.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from logbridge.archive.arguments import ArchiveRequest
from logbridge.archive.dispatch import Dispatcher, Task
from logbridge.archive.labelling import Found, Group, find
from logbridge.archive.pool import open_pool
from logbridge.archive.report import FAILED, NOT_A_LOG, ArchiveReport, Row
from logbridge.archive.scan_cache import Scan, ScanCache, cached_scans
from logbridge.archive.tasks import Job, Work
from logbridge.loading.continuation import Link, find_chains
from logbridge.loading.pattern_check import PatternCheck
from logbridge.loading.twins import Twins
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.files import origin_of
from logbridge.transform.masking import mask_text
from logbridge.transform.scales import Scale, mixed_scales

UPLOADS = 4
_MOST_AHEAD = 256  # groups that may be read while an earlier one is still under way
HELD_POINTS = 2_000_000
"""Runs that must wait stay in memory up to this many points in all. Further ones are read a second time."""


class Done(Protocol):
    """What earlier calls have done, so that it need not be done again."""

    def unchanged(self, job: Job) -> list[Row]:
        """The job's rows, if doing it again would change nothing; else none."""

    def is_new(self, files: Iterable[Source]) -> bool:
        """Whether nothing was done with any of these files."""

    def read_with(self, files: Iterable[Source], archive: Mapping[str, Source]) -> dict[str, Source]:
        """The files of the archive that were read into one run with any of these, by origin."""


def work_through(
    call: ArchiveRequest, work: Work, report: ArchiveReport, imported: Done, found: Found | None = None
) -> None:
    """Fill in the report. `found` takes the place of a search through the call's sources."""
    with (
        open_pool(call.jobs, call.scheduler, call.executor) as (executor, width),
        cached_scans(work.dry_run) as cache,
    ):
        groups, passed = found or find(call.sources, call.ignore, call.reading, call.templates, call.join, not work.to)
        report.sources = len(groups)
        for one in passed:
            place = mask_text(one.location)
            report.add(Row(FAILED if one.failed else NOT_A_LOG, place, [place], reason=mask_text(one.reason)))
        call.progress(report)
        dispatcher = Dispatcher(executor, width, call.uploads or (UPLOADS if any(work.shared) else width))
        try:
            _Scheduler(call, work, report, imported, dispatcher, cache).run(groups)
        finally:
            report.stopped = dispatcher.stopped and mask_text(dispatcher.stopped)
            report.rows.sort(key=lambda row: row.name)


@dataclass
class _Scheduler:
    """One pass over an archive. Its state lives in the caller's thread alone."""

    call: ArchiveRequest
    work: Work
    report: ArchiveReport
    imported: Done
    dispatcher: Dispatcher
    cache: ScanCache

    def __post_init__(self) -> None:
        self._unread: deque[Group] = deque()
        self._unscanned: list[tuple[Group, list[Row]]] = []
        self._waiting: list[tuple[Job, Scan]] = []
        self._in_turn: deque[Group] = deque()
        self._early: dict[Group, tuple[Scan, list[Run]] | None] = {}
        self._originals: dict[tuple[str, str], Group] = {}
        self._neighbours: Counter[tuple[str, ...]] = Counter()
        self._scales: list[tuple[str, dict[str, Scale]]] = []
        self._twins = Twins[Group]()
        self._unseen_kinds: Counter[str] = Counter()
        self._runs_found = self._points_held = 0

    def run(self, groups: list[Group]) -> None:
        self._files = {origin_of(file): file for group in groups for file in group.files}
        self._neighbours.update(group.folder for group in groups)
        self._patterns = PatternCheck(groups)
        kinds = Counter(group.kind for group in groups)
        self._unseen_kinds.update(kinds)
        self._may_hold_twins = len(kinds) > 1
        # A run waits until every group of another kind has been seen, so the commonest kind comes last and never waits.
        for group in groups if self.call.limit else sorted(groups, key=lambda one: (kinds[one.kind], one.kind)):
            self._plan(group)
        self.dispatcher.run(self._next_read)
        self._settle_unscanned()
        self.dispatcher.run(self._next_read)
        if self.dispatcher.stopped:
            return
        self._patterns.finish()
        self.report.notices += mixed_scales(self._scales)
        self._release_waiting()
        self.dispatcher.run()

    def _plan(self, group: Group) -> None:
        if not self._has_room():
            return
        if scan := self.cache.scan_of(group, with_sketches=self._may_hold_twins):
            self._admit(Job([group]), scan)
        elif rows := self.imported.unchanged(Job([group])):
            self._unscanned.append((group, rows))
            self._runs_found += self.work.runs_in(rows)
            self._patterns.add(group, group.options.patterns)
        else:
            self._unread.append(group)

    def _has_room(self, promised: int = 0) -> bool:
        return self.call.limit is None or self._runs_found + promised < self.call.limit

    def _next_read(self) -> Task | None:
        # Each read under way counts as a run, so that `--limit` takes the same runs however fast the workers are.
        early_points = sum(sum(result[0].points) for result in self._early.values() if result)
        is_ahead = early_points > HELD_POINTS or len(self._early) > _MOST_AHEAD
        if not self._unread or is_ahead or not self._has_room(len(self._in_turn)):
            return None
        self._in_turn.append(group := self._unread.popleft())
        return Task(self.work.scan, group, partial(self._scanned, group), partial(self._unreadable, group))

    def _scanned(self, group: Group, result: tuple[Scan, list[Run]] | None) -> None:
        """Groups are admitted in a fixed order, so that the same copy of a log names its run every time."""
        if result:
            self.cache.put_scan(group, result[0])
        self._early[group] = result
        while self._in_turn and self._in_turn[0] in self._early:
            if result := self._early.pop(first := self._in_turn.popleft()):
                self._admit(Job([first], result[1]), result[0])

    def _unreadable(self, group: Group, reason: str) -> None:
        self.report.sources_read += 1
        self._unseen_kinds[group.kind] -= 1
        self._failed(Job([group]), reason)
        self._scanned(group, None)

    def _admit(self, job: Job, scan: Scan) -> None:
        (group,) = job.groups
        self._patterns.add(group, scan.matched)
        self.report.sources_read += 1
        self._unseen_kinds[group.kind] -= 1
        self._add([Row(NOT_A_LOG, file, [file], reason=reason) for file, reason in scan.passed.items()])
        if not scan.points:
            return self._done(job, [job.row(NOT_A_LOG, reason=scan.reason)])
        identity = scan.content, str(sorted((group.path_params | group.labels.params).items()))
        if scan.content and (original := self._originals.setdefault(identity, group)) is not group:
            return self._done(job, self.work.copies(job, f"a copy of {mask_text(str(original.path))}"))
        self._scales.append((str(group.path), scan.scales))
        runs = sum(points >= self.work.min_points for points in scan.points)
        if self.call.limit is not None and self._runs_found + runs > self.call.limit:
            job = replace(job, most_runs=max(0, self.call.limit - self._runs_found))
        self._runs_found += runs
        may_have_twin = self._may_hold_twins and self._twins.add(group, group.kind, group.path_params, scan.sketches)
        may_have_twin |= any(count for kind, count in self._unseen_kinds.items() if kind != group.kind)
        # Nothing is written while a pattern has yet to match, since it may be mistyped.
        if not self._patterns.unmatched and not self._link(group, scan) and not may_have_twin:
            return self._start(job, scan)
        self._points_held += sum(scan.points) if job.runs else 0
        return self._waiting.append((job if self._points_held <= HELD_POINTS else replace(job, runs=None), scan))

    def _link(self, group: Group, scan: Scan) -> Link | None:
        """The group's link, if another group could be a part of the same job."""
        link = scan.link
        return link if link and link.may_chain(self._neighbours[group.folder] > 1) else None

    def _settle_unscanned(self) -> None:
        """An imported log that is not in the cache is read only if another may continue it or be its twin."""
        links = [(job.groups[0].folder, self._link(job.groups[0], scan)) for job, scan in self._waiting]
        continued = {folder for folder, link in links if link and link.begins_late}
        earlier = {job: self.imported.read_with(job.files, self._files) for job, _ in self._waiting if self._unscanned}
        shared = {origin for files in earlier.values() for origin in files}
        new_kinds = {job.groups[0].kind for job in earlier if self.imported.is_new(job.files)}
        for group, rows in self._unscanned:
            may_be_twin = new_kinds - {group.kind} or not shared.isdisjoint(map(origin_of, group.files))
            if group.folder in continued or may_be_twin:
                self._runs_found -= self.work.runs_in(rows)
                self._unread.appendleft(group)
            else:
                self.report.sources_read += 1
                self._done(Job([group]), rows)

    def _release_waiting(self) -> None:
        waiting, self._waiting = sorted(self._waiting, key=lambda one: str(one[0].groups[0].path)), []
        linked = []
        ready: list[tuple[Job, Scan | None]] = []
        for job, scan in waiting:
            if link := self._link(job.groups[0], scan):
                linked.append((job, scan, link))
            else:
                ready.append((job, scan))
        for chain in find_chains([link for _, _, link in linked], [job.groups[0].folder for job, _, _ in linked]):
            ready += self._jobs_of_chain([linked[index][:2] for index in chain])
        self._start_with_twins(sorted(ready, key=lambda one: str(one[0].groups[0].path)))

    def _jobs_of_chain(self, launches: list[tuple[Job, Scan]]) -> Iterator[tuple[Job, Scan | None]]:
        if len(launches) > 1 and self.call.join:
            yield Job([job.groups[0] for job, _ in launches]), None
            return
        for job, scan in launches:
            others = {origin_of(file): file for other, _ in launches if other is not job for file in other.files}
            yield replace(job, beside=others), scan

    def _start_with_twins(self, ready: list[tuple[Job, Scan | None]]) -> None:
        """Start the jobs, with each second record of a training handed to the job that holds its first."""
        jobs = {job.groups[0]: job for job, _ in ready}
        twins: dict[Group, dict[int, list[tuple[Job, int]]]] = defaultdict(dict)
        elsewhere: dict[Group, dict[int, Group]] = defaultdict(dict)
        for (group, index), (leader, place) in self._twins.leaders(jobs).items():
            twins[leader].setdefault(place, []).append((jobs[group], index))
            elsewhere[group][index] = leader
        for job, scan in ready:
            group = job.groups[0]
            if len(elsewhere[group]) == (len(scan.points) if scan else 1):
                reason = f"a second record of {mask_text(str(elsewhere[group][0].path))}"
                self._done(job, self.work.copies(job, reason))
                continue
            beside = job.beside | {origin_of(file): file for one in elsewhere[group].values() for file in one.files}
            self._start(
                replace(job, beside=beside, twins=twins[group], joined_elsewhere=frozenset(elsewhere[group])), scan
            )

    def _start(self, job: Job, scan: Scan | None) -> None:
        if scan and max(scan.points) < self.work.min_points:
            self._done(job, [self.work.too_short(job, "", max(scan.points))])
        elif rows := self.imported.unchanged(job):
            self._done(job, rows)
        else:
            job = replace(job, beside=job.beside | self.imported.read_with(job.files, self._files))
            self.dispatcher.upload(Task(self.work.finish, job, partial(self._done, job), partial(self._failed, job)))

    def _failed(self, job: Job, reason: str) -> None:
        self._done(job, [job.row(FAILED, reason=mask_text(reason))])

    def _done(self, job: Job, rows: list[Row]) -> None:
        self.report.sources_done += len(job.groups)
        self._add(rows)

    def _add(self, rows: list[Row]) -> None:
        for row in rows:
            self.report.add(row)
        self.call.progress(self.report)
