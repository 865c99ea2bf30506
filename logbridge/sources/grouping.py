"""Sorts the files of a tree into the groups that are read together. Only names are used, and nothing is opened."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from logbridge.knowledge.vocabulary import split_in
from logbridge.sources import layout
from logbridge.sources.layout import LAUNCHES, MOST_LAUNCHES
from logbridge.sources.places import Places

# A folder with more logs than this, each under a name of its own, is a collection of runs rather than one run.
_FEW = 4
_TABLES = (".csv", ".tsv", ".json", ".jsonl")
_OPENED_TOGETHER_SECONDS = 5
_DIGITS = re.compile(r"\d+.*")

_Folders = dict[PurePosixPath, dict[str, list[PurePosixPath]]]
"""The files in each run's folder, by the name that their group has there. That of generic files is empty."""


def group_files(paths: Iterable[PurePosixPath]) -> dict[PurePosixPath, list[PurePosixPath]]:
    """Return the groups that may each make one run, with their logs first. Files that cannot be logs are left out.

    Each group is under its run's folder, or under the stem of a log that has a name of its own.
    """
    settings, logs, projects = [], [], set()
    for path in sorted(paths):
        if layout.is_settings(path):
            settings.append(path)
        elif layout.marks_project(path.name):
            projects.add(path.parent)
        elif layout.could_be_log(path.name) and not layout.is_tracker_log(path):
            logs.append(path)
    places = Places([*logs, *settings])
    folders = _by_folder_and_job(logs, places)
    configured = defaultdict(list)
    for path in settings:
        configured[places.of(path).folder].append(path)
    # The settings beside a project's code are those of its next run, not a record of the earlier ones.
    jobs = {folder for folder in configured.keys() - projects if not all(map(layout.settings_key, configured[folder]))}
    jobs |= places.layouts.keys()
    _gather_subfolders(folders, jobs, places)
    _gather_writers(folders)
    _add_settings(folders, configured, places)
    _lift_launches(folders)
    groups: dict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
    for folder, families in folders.items():
        for own, files in families.items():
            groups[folder / own] += [*files, *_inherited(folder, jobs, configured, places)]
    return {
        name: sorted({*files}, key=lambda path: (layout.is_settings(path), path))
        for name, files in sorted(groups.items())
    }


def _by_folder_and_job(logs: list[PurePosixPath], places: Places) -> _Folders:
    homes = layout.event_folders(logs)
    jobs: dict[tuple[PurePosixPath, str], dict[PurePosixPath, str]] = defaultdict(dict)
    for path in logs:
        place = places.of(homes[path] / path.name if path in homes else path)
        jobs[place.job][path] = place.stem
    folders: _Folders = defaultdict(lambda: defaultdict(list))
    for (folder, key), stems in jobs.items():
        folders[folder][_name_of_job(key, stems)] += stems
    for folder, families in folders.items():
        # A few logs of one kind are as many jobs, but a log and a table may be two records of one.
        kinds = {any(path.suffix in _TABLES for path in files) for files in families.values()}
        is_few = len(families) <= _FEW + 1 and ("" in families or len(kinds) > 1)
        if is_few or (places.layout_of(folder) and 1 < len(families) <= MOST_LAUNCHES):
            for own in [own for own in families if own]:
                families[""] += families.pop(own)
    return folders


def _name_of_job(key: str, stems: dict[PurePosixPath, str]) -> str:
    """Return the stem of a job's only training log, or else what the names of its files share."""
    own = set(stems.values())
    training = {stem for path, stem in stems.items() if path.suffix not in _TABLES and not layout.names_test(stem)}
    if len(own) == 1 or (len(training) == 1 and key not in own):
        return min(training or own)
    return key


def _below(folders: _Folders, tops: Iterable[PurePosixPath]) -> dict[PurePosixPath, list[PurePosixPath]]:
    """Return the folders below each of `tops` that has any."""
    below, by_parts = defaultdict(list), {top.parts: top for top in tops}
    for folder in folders:
        for depth in range(len(folder.parts)):
            if top := by_parts.get(folder.parts[:depth]):
                below[top].append(folder)
    return below


def _move(folders: _Folders, inner: list[PurePosixPath], home: PurePosixPath) -> None:
    """Put the files of the inner folders into the main group of `home`."""
    files = [path for folder in inner for paths in folders.pop(folder).values() for path in paths]
    folders[home][next(iter(folders[home])) if len(folders[home]) == 1 else ""] += files


def _gather_subfolders(folders: _Folders, jobs: set[PurePosixPath], places: Places) -> None:
    """Put the subfolders of a job with it, except for numbered ones such as `fold_0` and `fold_1`."""
    below = _below(folders, jobs)
    for job in sorted(below, reverse=True):
        inner = [folder for folder in below[job] if folder in folders]
        if job not in places.layouts and ("" not in folders.get(job, ()) or not jobs.isdisjoint(inner)):
            continue
        shapes = {folder: tuple(_DIGITS.sub("", part) for part in folder.relative_to(job).parts) for folder in inner}
        counts = Counter(shapes.values())
        parts = [folder for folder in inner if counts[shapes[folder]] == 1 and folder not in places.layouts]
        if parts and sum(len(folders[folder]) for folder in parts) <= MOST_LAUNCHES:
            _move(folders, parts, job)


def _gather_writers(folders: _Folders) -> None:
    """Put together sibling folders, such as `gen/` and `dis/`, whose event files one process opened at one moment."""
    siblings = defaultdict(list)
    for folder, families in folders.items():
        files = [path for paths in families.values() for path in paths]
        if folder.parts and len(files) == 1 and (opened := layout.event_writer(files[0].name)):
            siblings[folder.parent, opened[1]].append((opened[0], folder))
    for (parent, _), found in sorted(siblings.items()):
        if 1 < len(found) <= 2 * _FEW and max(found)[0] - min(found)[0] <= _OPENED_TOGETHER_SECONDS:
            _move(folders, [folder for _, folder in found], parent)


def _add_settings(folders: _Folders, configured: dict[PurePosixPath, list[PurePosixPath]], places: Places) -> None:
    for folder in configured.keys() & folders.keys():
        families = folders[folder]
        named = {places.of(path).job[1]: own for own, files in families.items() for path in files}
        for path in configured[folder]:
            key = layout.settings_key(path)
            own = named.get(key) if key else "" if len(families) > 1 else next(iter(families))
            if own in families:
                families[own].append(path)


def _lift_launches(folders: _Folders) -> None:
    """Put a job's console log with the run folder below it, or with a few such as `wandb/run-…`."""
    below = _below(folders, folders)
    for home in sorted(below, reverse=True):
        inner = [folder for folder in below[home] if folder in folders]
        launches = len(inner) <= MOST_LAUNCHES and all(LAUNCHES.fullmatch(folder.parent.name) for folder in inner)
        if (len(inner) == 1 or launches) and all(len(folders[folder]) == 1 for folder in (home, *inner)):
            _move(folders, inner, home)


def _inherited(
    folder: PurePosixPath,
    jobs: set[PurePosixPath],
    configured: dict[PurePosixPath, list[PurePosixPath]],
    places: Places,
) -> list[PurePosixPath]:
    """Return the settings of the nearest job above a folder, if the folder is a launch, fold or seed of that job."""
    job = next((above for above in folder.parents if above in jobs), None) if jobs else None
    if job is None or folder in places.layouts:
        return []
    between = folder.relative_to(job).parts
    is_launch = all(LAUNCHES.fullmatch(part) or layout.is_repeat(part) or split_in(part) for part in between[:-1])
    is_launch = is_launch and (len(between) > 1 or layout.is_repeat(folder.name))
    return [path for path in configured[job] if not layout.settings_key(path)] * (job in places.layouts or is_launch)
