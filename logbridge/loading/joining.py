"""Reads the files of a run's folder together, such as a console log, its CSV and its event file.

The files' names suggest which belong together, and their curves decide.
"""

import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath

import numpy as np

from logbridge.inference.overlaps import resolve_overlaps
from logbridge.knowledge.vocabulary import split_in
from logbridge.loading import merging
from logbridge.loading.agreement import contradict, matches, prove_one_run
from logbridge.loading.continuation import find_chains, link_of, resumes
from logbridge.loading.file import Contents, read_file
from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Note, Run
from logbridge.model.source import Source
from logbridge.readers.settings import read_settings
from logbridge.sources import layout
from logbridge.sources.layout import path_of
from logbridge.sources.rotated import Concatenated, join_rotated


@np.errstate(all="ignore")
def read_together(groups: list[list[Source]], options: ReadOptions, join: bool = True) -> list[Run]:
    """Return the runs that the files make. Several groups are the launches of one job, oldest first.

    With `join`, console logs within one group are also joined if one continues another.
    """
    settings = [file for group in groups for file in group if layout.is_settings(path_of(file))]
    others = {*settings, *(file for group in groups for file in group if layout.is_tracker_log(path_of(file)))}
    logs = _concatenate_launches([join_rotated([file for file in group if file not in others]) for group in groups])
    read, failures = [], []
    for log in logs:
        try:
            read.append(read_file(log, options))
        except NoCurvesError:
            continue
        except SourceError as error:
            failures.append(error)
    parts = [run for contents in read for run in contents.runs]
    if not parts:
        if failures:
            raise failures[0]
        errors = [contents.error() for contents in read] or [Contents(groups[0][0]).error()]
        fullest = max(errors, key=lambda error: sum(notice.count for notice in error.notices))
        fullest.plans = {location: plan for error in errors for location, plan in error.plans.items()}
        raise fullest
    if join and len(groups) == 1 and (joined := _with_launches_joined(read, options)):
        read = joined
        logs, parts = [contents.source for contents in read], [run for contents in read for run in contents.runs]
    jobs = _Jobs(logs, chained=len(groups) > 1)
    _name_by_event_folder(parts, jobs)
    runs = _merge_same_runs(_join_resumed(_join_ranks(parts), jobs), jobs)
    for contents in read:
        if not contents.runs and (run := next((r for r in reversed(runs) if jobs.has(r, contents.source)), None)):
            _add_curveless_log(run, contents)
    for file in sorted(settings, key=lambda file: -len(file.parents)):
        _add_settings(runs, file)
    runs[0].notices += [Notice("damaged", str(error), code="unreadable-file") for error in failures]
    return runs


class _Jobs:
    """Says which files belong to one job, from their names alone: `job.out` and `job.err` do."""

    def __init__(self, logs: list[Source], *, chained: bool) -> None:
        paths = {log: path_of(log) for log in logs}
        ranks = layout.ranks(paths.values())
        self._event_folders = layout.event_folders(paths.values())
        self._jobs = {log: None if chained else self._job(ranks.get(path, (path, 0))[0]) for log, path in paths.items()}

    def _job(self, path: PurePosixPath) -> tuple[PurePosixPath, str]:
        return layout.run_folder(path), layout.stem(path.name)

    def move_up(self, file: Source) -> None:
        """Count an event file that `add_scalars` put in a subfolder as part of the job above it."""
        if self._jobs[file] and (folder := self._event_folders.get(path_of(file))):
            self._jobs[file] = self._job(folder / file.name)

    def has(self, run: Run, file: Source) -> bool:
        """Return whether the run has a file of the same job as `file`."""
        return any(self._jobs[held] == self._jobs[file] for held in run.files)

    def share(self, run: Run, other: Run) -> bool:
        """Return whether two runs are of one job. Two runs of one file are not, since inference told them apart."""
        return set(run.files).isdisjoint(other.files) and self.has(run, other.files[0])


def _concatenate_launches(launches: list[list[Source]]) -> list[Source]:
    """Return the logs of all launches, with each launch's `.out` appended to the first `.out`, and so on."""
    if len(launches) == 1:
        return launches[0]
    successors = defaultdict(list)
    for logs in launches:
        seen: Counter[str] = Counter()
        for log in logs:
            kind = path_of(log).suffix.rstrip("0123456789")
            seen[kind] += 1
            stands_alone = kind in (".json", ".ipynb") or not log.is_text
            successors[log.location if stands_alone else (kind, seen[kind])].append(log)
    return [Concatenated(logs, logs[0]) if len(logs) > 1 else logs[0] for logs in successors.values()]


def _with_launches_joined(read: list[Contents], options: ReadOptions) -> list[Contents] | None:
    """Read the console logs of each preempted job again as one log. Return None if there is no such job."""
    ranked = layout.ranks(path_of(contents.source) for contents in read)
    consoles = [
        one for one in read if one.traits.is_console and len(one.runs) == 1 and path_of(one.source) not in ranked
    ]
    if len(consoles) < 2:
        return None
    chains = find_chains([link_of(one.runs[0]) for one in consoles], [one.source.parents for one in consoles])
    jobs = [[consoles[index].source for index in chain] for chain in chains if len(chain) > 1]
    rest = [one for one in read if not any(one.source in logs for logs in jobs)]
    return [*(read_file(Concatenated(logs, logs[0]), options) for logs in jobs), *rest] if jobs else None


def _name_by_event_folder(parts: list[Run], jobs: _Jobs) -> None:
    """Name curves after their event file's folder: `loss` in `validation/` becomes `val/loss`."""
    events = [run for run in parts if run.traits.splits_by_folder]
    if len({run.files[0].parents for run in events}) < 2:
        return
    for run in events:
        folder, tag = path_of(run.files[0]).parent, next(iter(run.series))
        added = re.search(f"(?:^|/){re.escape(tag).replace('/', '[/_]')}[/_]([^/]+)$", str(folder))
        if added and len(run.series) == 1:
            run.series = {f"{tag}/{added[1]}": run.series[tag]}
            run.name = run.name or PurePosixPath(str(folder)[: added.start()]).name
            jobs.move_up(run.files[0])
        elif layout.SPLIT_FOLDER.fullmatch(folder.name):
            split = split_in(folder.name)
            run.series = {tag if split_in(tag) == split else f"{split}/{tag}": one for tag, one in run.series.items()}


def _join_ranks(parts: list[Run]) -> list[Run]:
    """Merge the logs of a job's processes, such as `log_rank1.txt`, into the run of the lowest rank."""
    ranks = layout.ranks(path_of(run.files[0]) for run in parts)
    first: dict[tuple[PurePosixPath, int], Run] = {}
    counts: Counter[Source] = Counter()
    for run in sorted(parts, key=lambda run: ranks.get(path_of(run.files[0]), (None, 0))[1]):
        file = run.files[0]
        counts[file] += 1
        plain, rank = ranks.get(path_of(file), (PurePosixPath(file.location), 0))
        if (leader := first.setdefault((plain, counts[file]), run)) is not run:
            merging.merge_rank(leader, run, rank)
    return list(first.values())


def _join_resumed(parts: list[Run], jobs: _Jobs) -> list[Run]:
    """Append each file that a tracker began on resuming to the run that it continues."""
    runs: list[Run] = []
    for run in sorted(parts, key=lambda run: run.start_time or 0):
        earlier = [held for held in runs if jobs.share(held, run) and held.format == run.format]
        previous = next((held for held in reversed(earlier) if held.series.keys() & run.series.keys()), None)
        if previous and resumes(previous, run):
            merging.append(previous, run)
        else:
            runs.append(run)
    for run in runs:
        run.series = resolve_overlaps(run.series)
    return runs


def _merge_same_runs(parts: list[Run], jobs: _Jobs) -> list[Run]:
    """Merge runs that hold the same values, or that are of one job and do not contradict each other."""
    runs: list[Run] = []
    for part in sorted(parts, key=_precedence, reverse=True):
        others = [run for run in runs if not set(part.files) & set(run.files)]
        others.sort(key=lambda run: abs((run.start_time or 0) - (part.start_time or 0)))
        del others[layout.MOST_LAUNCHES :]
        beside = [run for run in others if jobs.share(run, part)]
        if beside and all(len(series) == 1 for series in part.series.values()) and part.traits.holds_final_values:
            merging.merge_final_values(beside[0], part)
            continue
        found = {run: matches(run, part) for run in others}
        same = (run for run in others if prove_one_run(run, part, found[run]))
        complementary = (run for run in beside if not contradict(run, part, found[run]))
        if run := next(same, None) or next(complementary, None):
            merging.merge(run, part, found[run])
        else:
            runs.append(part)
    return sorted(runs, key=parts.index)


def _precedence(run: Run) -> tuple[float, bool, int]:
    """Return a sort key that is highest for the run whose steps the merged run should use."""
    longest = max(map(len, run.series.values()))
    return longest * run.traits.weight, not run.traits.is_single_precision, sum(map(len, run.series.values()))


def _add_curveless_log(run: Run, contents: Contents) -> None:
    """Take the params and the outcome from a log that has no curves, such as a job's standard error."""
    for said in (said for said in contents.unused if said.free_text):
        endings = [mark for mark in said.marks if mark.kind in ("error", "cancelled")]
        run.params = {param.name: param.value for param in said.params} | run.params
        if endings and run.status in ("unknown", "incomplete"):
            run.status = "failed" if endings[-1].kind == "error" else "incomplete"
            run.notes.append(Note("error", endings[-1].text))
        run.files.append(contents.source)
        run.plans = run.plans | contents.plans
    run.notices += [notice for notice in contents.notices if notice.kind == "damaged"]


def _add_settings(runs: list[Run], file: Source) -> None:
    """Add the params in a file such as `config.yaml` to the runs in its folder. What a log states wins."""

    def runs_in(folder: PurePosixPath) -> list[Run]:
        return [run for run in runs if any(folder in path_of(held).parents for held in run.files)]

    below = runs_in(path_of(file).parent) or runs_in(layout.run_folder(path_of(file)))
    try:
        params = read_settings(file)
    except SourceError as error:
        (below or runs)[0].notices.append(
            Notice("damaged", f"no params taken from {error}", code="unreadable-settings")
        )
        return
    for run in below:
        if params.keys() - run.params.keys():
            run.params = params | run.params
            run.files.append(file)
