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
    tops = {path_of(root) for root in roots if root.kind == "folder"}
    folders = [_folder(path, files, tops) for path, files in groups]
    counts = Counter(folders)
    named = {path for (path, _), folder in zip(groups, folders, strict=True) if path == folder}
    below: dict[PurePosixPath, set[str]] = {folder: set() for folder in folders if folder}
    for path in named:
        for above in filter(below.__contains__, path.parents):
            below[above].add(path.relative_to(above).as_posix())
    found: list[Home | None] = []
    for (path, files), folder in zip(groups, folders, strict=True):
        is_own = folder and (path == folder or counts[folder] == 1)
        place = folder and is_own and folder_of(files[0], len(path_of(files[0]).parts) - len(folder.parts))
        found.append(Home(place, folder, frozenset(below[folder])) if folder and place else None)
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


def _folder(path: PurePosixPath, files: list[Source], tops: set[PurePosixPath]) -> PurePosixPath | None:
    first = path_of(files[0])
    if files[0].kind != "file" or is_settings(first) or tops.isdisjoint(first.parents):
        return None
    wanted = path if path in first.parents else run_folder(first)
    return next(one for one in first.parents if one == wanted or one in tops)


def _is_hidden(path: str) -> bool:
    """Files such as `.env` are no result of a training."""
    return path.rpartition("/")[2].startswith(".")
