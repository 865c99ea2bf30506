"""From a file, folder or store to named, identified and corrected runs."""

import os
from collections import Counter, defaultdict
from itertools import takewhile
from typing import Literal

from logbridge.config import plugins
from logbridge.loading.file import read_file
from logbridge.loading.groups import group_repeats
from logbridge.loading.identity import identify
from logbridge.loading.refusal import refusal
from logbridge.model.errors import NoCurvesError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.layout import group_files, path_of, run_name
from logbridge.sources.opening import open_source, store_source
from logbridge.transform.corrections import correct

_MOST_UNREAD = 3


def read_source(src: str | os.PathLike[str], options: ReadOptions) -> list[Run]:
    """The runs of a file, folder, URL, store or `-`. Raises `NoCurvesError` if there is none."""
    location = os.fspath(src)
    is_store = options.format == "mlflow" and "://" in location
    source = store_source(location) if is_store else open_source(location, options.encoding)
    if source.kind == "folder" and not any(plugins.scores(source).values()):
        return _read_folder(source, options)
    return read_files([source], options)


def read_files(sources: list[Source], options: ReadOptions) -> list[Run]:
    """The run that some files make together, or several where they prove unrelated."""
    return read_chain([sources], options)


def read_chain(groups: list[list[Source]], options: ReadOptions, join: bool = True) -> list[Run]:
    """The run of a job that was launched several times. Each group holds the files of one launch, oldest first."""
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
    _make_names_distinct(runs)
    identify(runs)
    group_repeats(runs)
    return correct(runs, options)


def _read_folder(folder: Source, options: ReadOptions) -> list[Run]:
    from logbridge.sources.walk import walk

    files, groups = defaultdict(list), []
    skipped = []
    for found in walk(folder, options.encoding):
        if not isinstance(found, Source):
            skipped += [Notice("damaged", f"{found.location}: {found.reason}", code="unreadable-file")] * found.failed
        elif found.kind == "folder":
            groups.append([found])
        else:
            files[path_of(found).relative_to(path_of(folder))].append(found)
    groups += [[file for path in group.files for file in files[path]] for group in group_files(files)]
    runs, refusals = [], []
    for group in groups:
        try:
            runs += read_files(group, options)
        except NoCurvesError as error:
            refusals.append(error)
        except SourceError as error:
            skipped.append(Notice("damaged", str(error), code="unreadable-file"))
    if not runs and not skipped:
        # Beside their logs, the runs that logbridge wrote would be doubles; alone, they are what is meant.
        others = {file.location for group in (*groups, *files.values()) for file in group}
        own = (found for found in walk(folder, own_runs=True) if isinstance(found, Source))
        runs = [run for file in own if file.location not in others for run in read_files([file], options)]
    if not runs:
        if skipped:
            raise SourceError(skipped[0].message)
        raise _refused(folder, refusals)
    runs[0].notices += skipped
    _tell_apart_by_folder(runs, "name")
    _tell_apart_by_folder([run for run in runs if run.identity and run.identity.group_id], "group")
    _make_names_distinct(runs)
    return runs


def _refused(folder: Source, refusals: list[NoCurvesError]) -> NoCurvesError:
    """Of the unread lines of all the folder's files, only the commonest are shown."""
    notices = [notice for error in refusals for notice in error.notices]
    unread = sorted((notice for notice in notices if notice.kind == "unread"), key=lambda notice: -notice.count)
    notices = [notice for notice in notices if notice.kind != "unread"] + unread[:_MOST_UNREAD]
    plans = {location: plan for error in refusals for location, plan in error.plans.items()}
    return refusal(f"{folder.location}: no training curves found in this folder", notices, plans)


def _tell_apart_by_folder(runs: list[Run], field: Literal["name", "group"]) -> None:
    """Runs, or groups, of one name from different folders take the part of the path in which they differ."""
    namesakes = defaultdict(list)
    for run in runs:
        namesakes[getattr(run, field)].append(run)
    for own, same in namesakes.items():
        levels = zip(*(run.files[0].parents for run in same), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        for run in same:
            folders = [name for name in run.files[0].parents[shared:] if name != own]
            setattr(run, field, "/".join([*folders, own]))


def _make_names_distinct(runs: list[Run]) -> None:
    taken = Counter(run.name for run in runs)
    numbers: Counter[str] = Counter()
    for run in [run for run in runs if taken[run.name] > 1]:
        name = run.name
        while run.name in taken:
            numbers[name] += 1
            run.name = f"{name}-{numbers[name]}"
        taken[run.name] = 1
