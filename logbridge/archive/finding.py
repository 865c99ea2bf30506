"""From the folders, globs and URLs that were given to groups of files, each of which may make a run."""

import glob
import os
import posixpath
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from logbridge.archive.path_labels import Templates, UniqueNames, path_params
from logbridge.config.settings import Reading
from logbridge.loading.databases import runs_of_database
from logbridge.model.errors import SourceError
from logbridge.model.options import ReadOptions
from logbridge.model.source import Source
from logbridge.sources import open_source
from logbridge.sources.layout import could_be_log, group_files, is_settings, path_of
from logbridge.sources.stored import StoredSource, reading, text_encoding
from logbridge.sources.walk import Ignored, Passed, walk
from logbridge.sync.prepare import Labels

_FROM_WILDCARD = re.compile(r"[^/:]*[*?[].*?(?=::|$)")
_DATABASES = (".db", ".sqlite")


@dataclass(frozen=True, eq=False)
class Group:
    """Files that may make one run, and how to read and label it."""

    path: PurePosixPath
    """The run's name, unless the labels give one."""
    files: list[Source]
    options: ReadOptions
    labels: Labels
    path_params: dict[str, Any]
    taken: list[str]
    """The names of other groups that begin with this one's, which its runs must keep clear of."""
    join: bool
    """Whether those of its logs that continue each other make one run."""

    @property
    def folder(self) -> tuple[str, ...]:
        return min((file.parents for file in self.files), key=len)


def find(
    sources: Sequence[str], ignore: Sequence[str], settings: Reading, templates: Templates, join: bool
) -> tuple[list[Group], list[Passed]]:
    """The groups in the order of their paths, and what was passed over. Raises `SourceError` for a missing source."""
    roots = {source: [open_source(match) for match in _expand(source)] for source in map(os.path.expanduser, sources)}
    base = PurePosixPath(posixpath.commonpath([str(_base(source, opened)) for source, opened in roots.items()] or [""]))
    tops = [root for opened in roots.values() for root in opened]
    if ignore:  # a walk applies them below its top, but a glob's matches are tops themselves
        ignored = Ignored(base.parts, ignore)
        tops = [top for top in tops if path_of(top) == base or not ignored.covers(top)]
    files, passed = _files(tops, ignore)
    unique = UniqueNames()
    grouped = {
        unique.claim(str(path) if path.parts else base.name or "run"): one for path, one in _group(files, {*tops}, base)
    }
    templates.check(map(PurePosixPath, grouped))
    names, groups = sorted(grouped), []
    labelled: dict[str | None, UniqueNames] = defaultdict(UniqueNames)
    for place, name in enumerate(names):
        path, options = PurePosixPath(name), settings.options_for(*(file.location for file in grouped[name]))
        labels = templates.fill(path, base.name)
        if labels.name:
            labels = replace(labels, name=labelled[labels.project].claim(labels.name))
        members = [_encoded(file, options.encoding) for file in grouped[name]]
        taken = names[place + 1 : bisect(names, name + "0")]  # `-` and `/` sort before `0`
        groups.append(
            Group(path, members, options, labels, path_params(base.name / path), taken, join or len(members) < 2)
        )
    return groups, passed


def _is_glob(source: str) -> bool:
    return not source.startswith(("http:", "https:")) and glob.has_magic(source) and not os.path.lexists(source)


def _expand(source: str) -> list[str]:
    if not _is_glob(source):
        return [source]
    import fsspec

    pattern, chain, outer = source.partition("::")
    with reading(source):
        system, path = fsspec.url_to_fs(source)
        if "://" in pattern:
            matches = [f"{pattern.partition('://')[0]}://{match}{chain}{outer}" for match in system.glob(path)]
        else:  # the standard library follows links to folders, which under `**` may never end
            matches = system.glob(path) if "**" in path else sorted(glob.glob(path))  # noqa: PTH207
    if not matches:
        raise SourceError(f"{source}: nothing matches")
    return matches


def _base(source: str, opened: list[Source]) -> PurePosixPath:
    """The folder that a source's names are relative to: for a glob, the one before its first wildcard."""
    root = open_source(_FROM_WILDCARD.sub("", source, 1) or ".") if _is_glob(source) else opened[0]
    return path_of(root) if root.kind == "folder" else path_of(root).parent


def _files(roots: list[Source], ignore: Sequence[str]) -> tuple[list[Source], list[Passed]]:
    """Roots may overlap, so each file is kept once."""
    files: dict[object, Source] = {}
    passed: dict[Passed, None] = {}
    for root in roots:
        for found in walk(root, None, ignore) if root.kind == "folder" else [root]:
            if isinstance(found, Passed):
                passed[found] = None
            else:
                files.setdefault(found.path or found.location, found)
    return list(files.values()), list(passed)


def _group(
    files: Iterable[Source], roots: set[Source], base: PurePosixPath
) -> Iterator[tuple[PurePosixPath, list[Source]]]:
    joinable = defaultdict(list)
    for file in files:
        path = PurePosixPath(*file.parents[len(base.parts) :], file.name)
        if file.name.endswith(_DATABASES):
            yield from ((path / name, [run]) for name, run in runs_of_database(file, with_own=file in roots))
        elif file.kind == "file" and (could_be_log(file.name) or is_settings(path)):
            joinable[path].append(file)
        else:  # a tracker's store, or a file that was asked for by name
            yield path, [file]
    for group in group_files(joinable):
        yield group.name, [file for path in group.files for file in joinable[path]]


def _encoded(file: Source, encoding: str | None) -> Source:
    text_encoding(encoding)  # refuses an unknown one now, not once a file
    return replace(file, encoding=encoding) if encoding and isinstance(file, StoredSource) else file
