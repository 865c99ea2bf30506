"""Finds the files below folders, globs and URLs, and sorts them into groups that may each make a run.

Every command finds its runs here. Only names are used: `joining` later decides from the curves.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse
from pathlib import PurePosixPath

from logbridge.config import plugins
from logbridge.loading.artifacts import Home, homes
from logbridge.model.options import ReadOptions
from logbridge.model.source import Source
from logbridge.sources import globs
from logbridge.sources.grouping import group_files
from logbridge.sources.layout import could_be_log, is_settings, marks_project, path_of, rotation
from logbridge.sources.opening import open_source, store_source
from logbridge.sources.stored import StoredSource, text_encoding
from logbridge.sources.walk import Ignored, Passed, walk

OptionsFor = Callable[..., ReadOptions]
"""Takes the locations of a run's files, and returns the options to read them with."""

_DATABASES = (".db", ".sqlite")
_TYPE = re.compile(r".*(?=\.)|^[^.]+$|\d+$")  # all but a name's suffix, without the number of `.o1234`


@dataclass(frozen=True, eq=False)
class FileGroup:
    """Files that may make one run, such as `train.log`, `metrics.csv` and `config.yaml` in one folder."""

    path: PurePosixPath
    """The run's folder, or the stem of a log with a name of its own, relative to `Search.base`."""
    files: list[Source]
    options: ReadOptions
    home: Home | None = field(default=None, kw_only=True)
    """Where its artifacts are, if it has a folder to itself."""

    @property
    def folder(self) -> tuple[str, ...]:
        return min((file.parents for file in self._logs), key=len)

    @cached_property
    def kind(self) -> str:
        """The types of its logs, such as `.csv .log`. Empty if the options say which files make its run."""
        names = (rotation(file.name)[0] if file.kind == "file" else ".store" for file in self._logs)
        types = {"events" if "tfevents" in name else _TYPE.sub("", name) or "." for name in names}
        return " ".join(sorted(types)) if self.options.grouping == "auto" else ""

    @property
    def _logs(self) -> list[Source]:
        return [file for file in self.files if file is self.files[0] or not is_settings(path_of(file))]


@dataclass(frozen=True)
class Search:
    """The files, folders and stores that some sources name."""

    roots: list[Source]
    base: PurePosixPath
    """The folder that the roots share."""
    options_for: OptionsFor
    groups: list[FileGroup] = field(default_factory=list)
    passed: list[Passed] = field(default_factory=list)
    """What was not looked into, with the reason."""
    is_whole: bool = False
    """The only root is a file or a store, so there was nothing to look through."""


def find(locations: Iterable[str], options_for: OptionsFor, ignore: Sequence[str] = ()) -> Search:
    """Search several sources together. Raises `SourceError` if one of them does not exist."""
    opened = [_open(location) for location in map(os.path.expanduser, locations)]
    base = PurePosixPath(posixpath.commonpath([str(folder) for folder, _ in opened] or [""]))
    roots = [root for _, matches in opened for root in matches]
    if ignore:  # a walk applies them below its top, but a glob's matches are tops themselves
        ignored = Ignored(base.parts, ignore)
        roots = [root for root in roots if path_of(root) == base or not ignored.covers(root)]
    return _search(roots, base, options_for, ignore)


def find_one(location: str, options_for: OptionsFor) -> Search:
    """Search one source. A file, or a folder that a reader knows as a whole, is its own group whatever its name."""
    if globs.is_glob(location):
        return find([location], options_for)
    options = options_for(location)
    is_store = options.format and "://" in location and plugins.load_reader(options.format).is_store
    root = store_source(location) if is_store else open_source(location, options.encoding)
    if root.kind == "folder" and not any(plugins.scores(root).values()):
        return _search([root], path_of(root), options_for)
    group = FileGroup(PurePosixPath(root.name), [root], options)
    return Search([root], path_of(root).parent, options_for, [group], is_whole=True)


def own_runs(search: Search) -> list[FileGroup]:
    """Return the runs below the roots that logbridge itself wrote, which a search passes over."""
    usual = {file.location for file in _files(search.roots)[0] if not file.name.endswith(_DATABASES)}
    own = [file for file in _files(search.roots, own=True)[0] if file.location not in usual]
    return [group for file in own for group in _groups([file], {file}, search.base, search.options_for)]


def _open(location: str) -> tuple[PurePosixPath, list[Source]]:
    """Return the folder that a source's runs are named from, and the files or folders that the source names."""
    if globs.is_glob(location):
        roots = [open_source(match) for match in globs.expand(location)]
        top = open_source(globs.fixed_part(location))
    else:
        roots = [top := open_source(location)]
    return path_of(top) if top.kind == "folder" else path_of(top).parent, roots


def _search(roots: list[Source], base: PurePosixPath, options_for: OptionsFor, ignore: Sequence[str] = ()) -> Search:
    files, passed = _files(roots, ignore)
    groups = list(_groups(files, {*roots}, base, options_for))
    found = homes([(base / group.path, group.files) for group in groups], roots)
    groups = [replace(group, home=home) for group, home in zip(groups, found, strict=True)]
    return Search(roots, base, options_for, groups, passed)


def _files(roots: list[Source], ignore: Sequence[str] = (), own: bool = False) -> tuple[list[Source], list[Passed]]:
    """Return each file once, even where roots overlap."""
    files: dict[object, Source] = {}
    passed: dict[Passed, None] = {}
    for root in roots:
        for found in walk(root, ignore, own, plugins.claims) if root.kind == "folder" else [root]:
            if isinstance(found, Passed):
                passed[found] = None
            else:
                files.setdefault(found.path or found.location, found)
    return list(files.values()), list(passed)


def _groups(
    files: Iterable[Source], roots: set[Source], base: PurePosixPath, options_for: OptionsFor
) -> Iterator[FileGroup]:
    joinable = defaultdict(list)
    for file in files:
        path = PurePosixPath(*file.parents[len(base.parts) :], file.name)
        if file.name.endswith(_DATABASES):
            from logbridge.loading.databases import runs_of_database

            options = options_for(file.location)
            yield from (_group(path / name, [run], options) for name, run in runs_of_database(file, file in roots))
        elif file.kind == "file" and (could_be_log(file.name) or is_settings(path) or _is_marker(file, roots)):
            joinable[path].append(file)
        else:  # a tracker's store, or a file that was asked for by name
            yield _group(path, [file], options_for(file.location))
    asked: dict[PurePosixPath, list[Source]] = defaultdict(list)
    for name, paths in group_files(joinable).items():
        members = [file for path in paths for file in joinable[path]]
        options = options_for(*(file.location for file in members))
        if options.grouping == "auto":
            yield _group(name, members, options)
            continue
        settings = [file for file in members if is_settings(path_of(file))]
        for path in filterfalse(is_settings, paths):
            asked[_place_asked_for(joinable[path][0], path, options_for) or name] += [*joinable[path], *settings]
    for name, members in asked.items():
        members = sorted(dict.fromkeys(members), key=lambda file: is_settings(path_of(file)))
        options = options_for(members[0].location)
        is_one = options.grouping == "one-run" and not options.split_runs
        yield _group(name, members, replace(options, single_run=options.single_run or is_one))


def _is_marker(file: Source, roots: set[Source]) -> bool:
    return marks_project(file.name) and file not in roots


def _place_asked_for(file: Source, path: PurePosixPath, options_for: OptionsFor) -> PurePosixPath | None:
    """Return the path of the group that the `grouping` option puts a file in, if it applies to the file."""
    grouping = options_for(file.location).grouping
    if grouping != "one-run":
        return path.with_name(rotation(path.name)[0]) if grouping == "separate" else None
    location, folder = file.location.partition("::")[0], path.parent
    for above in path.parents:
        location = posixpath.dirname(location)
        if options_for(location or ".").grouping == "one-run":
            folder = above
    return folder


def _group(path: PurePosixPath, files: list[Source], options: ReadOptions) -> FileGroup:
    if encoding := options.encoding:
        text_encoding(encoding)  # refuses an unknown one now, not once a file
        files = [replace(file, encoding=encoding) if isinstance(file, StoredSource) else file for file in files]
    return FileGroup(path, files, options)
