"""Reads the groups of files that `finding` gives into named, identified and corrected runs."""

import os
from collections import Counter
from collections.abc import Iterable

from logbridge.loading.artifacts import with_artifacts
from logbridge.loading.continuation import find_chains, link_between_groups
from logbridge.loading.file import read_file
from logbridge.loading.finding import FileGroup, Search, find_one, own_runs
from logbridge.loading.groups import group_repeats
from logbridge.loading.identity import identify
from logbridge.loading.naming import number_namesakes, prefix_namesakes
from logbridge.loading.path_params import params_of
from logbridge.loading.pattern_check import PatternCheck, matched_patterns
from logbridge.loading.refusal import refusal_of_all
from logbridge.loading.trainings import mark_other_than_trainings, passed_over
from logbridge.loading.twins import Twins, absorb, sketch_of
from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.layout import path_of, run_name
from logbridge.transform.corrections import correct


def read_source(src: str | os.PathLike[str], options: ReadOptions) -> list[Run]:
    """Read a stored run back. Its path gives no params here, since that would hide one that the run lacks."""
    location = os.fspath(src)
    return read_found(location, find_one(location, lambda *_: options), PatternCheck(), path_params=False)


def read_found(location: str, search: Search, check: PatternCheck, path_params: bool = True) -> list[Run]:
    """Return the runs of the source at `location`. Raises `NoCurvesError` if there is none.

    In a folder, a file that cannot be read becomes a notice on the first run.
    """
    reader = _GroupReader(check, path_params)
    if search.is_whole:
        return reader.read(search.groups)
    reader.faults += [f"{one.location}: {one.reason}" for one in search.passed if one.failed]
    runs = reader.read_jobs(search.groups)
    if runs:
        runs[0].notices += [_notice_of(run) for run in reader.passed]
    runs = runs or reader.passed  # an evaluation is what is meant by a folder that holds nothing else
    if not runs and not reader.faults:
        # Beside their logs, the runs that logbridge wrote would be doubles; alone, they are what is meant.
        runs = [run for group in own_runs(search) for run in reader.try_read([group])]
    if not runs and reader.faults:
        raise SourceError(reader.faults[0])
    if not runs:
        place = "this folder" if [root.kind for root in search.roots] == ["folder"] else "what it matches"
        raise refusal_of_all(f"{location}: no training curves found in {place}", reader.refusals)
    runs[0].notices += [Notice("damaged", fault, code="unreadable-file") for fault in reader.faults]
    prefix_namesakes(runs, "name")
    prefix_namesakes([run for run in runs if run.identity and run.identity.group_id], "group")
    number_namesakes(runs)
    return runs


def read_chain(
    groups: list[list[Source]], options: ReadOptions, join: bool = True, path_params: bool = True
) -> list[Run]:
    """Return the run of one job, or several runs if its files prove unrelated.

    Each group holds the files of one launch, oldest first. Most jobs were launched once.
    """
    if len(groups) == 1 and len(groups[0]) == 1:
        contents = read_file(groups[0][0], options)
        if not contents.runs:
            raise contents.error()
        runs = contents.runs
    else:
        from logbridge.loading.joining import read_together

        runs = read_together(groups, options, join)
    for run in runs:
        run.name = run.name or run_name(path_of(run.files[0]))
    number_namesakes(runs)
    identify(runs)
    group_repeats(runs)
    if options.grouping != "one-run":
        mark_other_than_trainings(runs)
    # After `identify`: stored runs are recognised by a digest of only the params that their files state.
    for run in runs:
        if path_params and not run.traits.is_export:
            run.params = params_of(run.files) | run.params
    return correct(runs, options)


class _GroupReader:
    """Reads the groups of one source, and remembers why some gave no run."""

    def __init__(self, check: PatternCheck, path_params: bool) -> None:
        self._check, self._path_params = check, path_params
        self.refusals: list[NoCurvesError] = []
        self.faults: list[str] = []
        self.passed: list[Run] = []
        """The runs that are no training."""

    def read(self, launches: list[FileGroup]) -> list[Run]:
        first = launches[0]
        try:
            runs = read_chain([group.files for group in launches], first.options, path_params=self._path_params)
        except NoCurvesError as error:
            self._check.add(first, matched_patterns(error.notices))
            raise
        self._check.add(first, matched_patterns(notice for run in runs for notice in run.notices))
        return with_artifacts(runs, launches[-1].home)

    def try_read(self, launches: list[FileGroup]) -> list[Run]:
        try:
            return self.read(launches)
        except NoCurvesError as error:
            self.refusals.append(error)
        except SourceError as error:
            self.faults.append(str(error))
        return []

    def read_jobs(self, groups: list[FileGroup]) -> list[Run]:
        """Return the trainings in the groups, with the launches of a preempted job and the records of one joined."""
        runs = {}
        for group in sorted(groups, key=lambda group: str(group.path)):
            found = self.try_read([group])
            runs[group] = [run for run in found if not passed_over(run)]
            self.passed += filter(passed_over, found)
        twins = Twins[FileGroup]()
        for group in runs if len({group.kind for group in runs}) > 1 else ():
            twins.add(group, group.kind, params_of(group.files), [*map(sketch_of, runs[group])])
        for launches in _preempted_jobs(runs):
            if joined := [run for run in self.try_read(launches) if not passed_over(run)]:
                runs |= {group: [] for group in launches} | {launches[0]: joined}
        leaders = twins.leaders(group for group in runs if runs[group])
        for (group, index), (leading, place) in leaders.items():
            absorb(runs[leading][place], runs[group][index])
        return [run for group in groups for index, run in enumerate(runs[group]) if (group, index) not in leaders]


def _notice_of(run: Run) -> Notice:
    decision = passed_over(run)
    assert decision
    return Notice("info", f"passed over {decision.file}: {decision.reason}", code="no-training")


def _preempted_jobs(runs: dict[FileGroup, list[Run]]) -> Iterable[list[FileGroup]]:
    """Return the groups of each job that was launched more than once, oldest first."""
    neighbours = Counter(group.folder for group in runs)
    originals = {}
    for group in sorted(runs, key=lambda group: str(group.path)) if len(runs) > 1 else ():
        if (link := link_between_groups(runs[group], group.options)) and link.may_chain(neighbours[group.folder] > 1):
            # A copy of a log would make it ambiguous which log the next launch continues.
            (run,) = runs[group]
            points = (run.id, *(hash(curve.values.tobytes()) for curve in run.series.values()))
            if points not in originals:
                originals[points] = group, link
    linked = list(originals.values())
    chains = find_chains([link for _, link in linked], [group.folder for group, _ in linked])
    return [[linked[index][0] for index in chain] for chain in chains if len(chain) > 1]
