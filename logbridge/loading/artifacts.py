"""The other files in a run's own folder, such as `results.png` and `weights/best.pt`, which are its artifacts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources import clutter
from logbridge.sources.layout import is_settings, path_of, run_folder
from logbridge.sources.rotated import Concatenated
from logbridge.sources.run_files import Place, folder_of, list_files

_Parts = tuple[str, ...]  # of a path, which are much quicker to compare than the path
_OF_WANDB = (".wandb", "latest-run", "debug-internal.log")  # in a run's folder, and in the `wandb` folder above it


@dataclass(frozen=True)
class Home:
    """A folder that one group of files has to itself."""

    place: Place
    path: PurePosixPath
    others: frozenset[str] = frozenset()
    """The folders below it that other groups have, by their paths in it."""


def homes(groups: Sequence[tuple[PurePosixPath, list[Source]]], roots: Sequence[Source]) -> list[Home | None]:
    """Return the home of each group, given its whole path and its files. No home lies above the roots.

    A group has the folder that it is named after, or else the one in which it is the only group.
    """
    tops = {path_of(root).parts for root in roots if root.kind == "folder"}
    firsts = [path_of(files[0]) for _, files in groups]
    folders = [
        _folder(path.parts, first, tops) if files[0].kind == "file" else None
        for (path, files), first in zip(groups, firsts, strict=True)
    ]
    counts = Counter(folders)
    named = {path.parts for (path, _), folder in zip(groups, folders, strict=True) if path.parts == folder}
    below: dict[_Parts, set[str]] = {folder: set() for folder in folders if folder is not None}
    for parts in named:
        for above in filter(below.__contains__, _above(parts)):
            below[above].add("/".join(parts[len(above) :]))
    found: list[Home | None] = []
    for (path, files), first, folder in zip(groups, firsts, folders, strict=True):
        levels = len(first.parts) - len(folder or ())
        is_own = path.parts == folder or counts[folder] == 1
        if folder is not None and is_own and (place := folder_of(files[0], levels)):
            found.append(Home(place, first.parents[levels - 1], frozenset(below[folder])))
        else:
            found.append(None)
    return found


def with_artifacts(runs: list[Run], home: Home | None) -> list[Run]:
    """Return the runs of one group. If that is just one, it gets the files of its home that were not read into it."""
    if not home or len(runs) != 1:
        return runs
    (run,) = runs

    def enters(path: str, names: set[str]) -> bool:
        is_tracked = clutter.is_mlflow_store(names) or any(name.endswith(_OF_WANDB) for name in names)
        is_output = clutter.OWN_RUN in names or (path and (".logbridge" in names or clutter.is_clutter_folder(names)))
        return not (is_tracked or is_output or path in home.others or _is_hidden(path) or clutter.is_clutter(path))

    listing = list_files(home.place, enters=enters)
    read = {
        path_of(part).with_name(part.path.name if part.path else part.name)
        for file in run.files
        for part in (file.parts if isinstance(file, Concatenated) else [file])
    }
    files = {
        path: content
        for path, content in listing.files.items()
        if not (_is_hidden(path) or clutter.is_record(path) or home.path / path in read)
    }
    return [replace(run, artifacts=files | run.artifacts, notices=run.notices + listing.notices())]


def _folder(group: _Parts, first: PurePosixPath, tops: set[_Parts]) -> _Parts | None:
    above = _above(first.parts)
    if is_settings(first) or tops.isdisjoint(above):
        return None
    wanted = group if group in above else run_folder(first).parts
    return next(one for one in above if one == wanted or one in tops)


def _above(path: _Parts) -> list[_Parts]:
    """Nearest first."""
    return [path[:depth] for depth in reversed(range(len(path)))]


def _is_hidden(path: str) -> bool:
    """Files such as `.env` are no result of a training."""
    return path.rpartition("/")[2].startswith(".")
